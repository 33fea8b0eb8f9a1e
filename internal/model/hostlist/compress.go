package hostlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Compress writes names as a list that Expand reads back, in Slurm's order.
func Compress(names []string) string {
	names = slices.SortedFunc(slices.Values(names), Compare)
	var items []string
	for len(names) > 0 {
		stem := strings.TrimRight(names[0], "0123456789")
		count := consecutive(stem, names)
		item := names[0]
		if count > 1 {
			item = fmt.Sprintf("%s[%s-%s]", stem, names[0][len(stem):], names[count-1][len(stem):])
		}
		items = append(items, item)
		names = names[count:]
	}
	return strings.Join(items, ",")
}

// consecutive counts the names, from the first, that are the stem and the next number.
func consecutive(stem string, names []string) int {
	digits := names[0][len(stem):]
	first, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return 1
	}
	count := 1
	for count < len(names) && names[count] == fmt.Sprintf("%s%0*d", stem, len(digits), first+uint64(count)) {
		count++
	}
	return count
}
