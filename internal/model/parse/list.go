package parse

import (
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// List splits a text at its commas and trims each item. Empty items are kept,
// but a blank text has none. An item may be quoted as in CSV, as in
// a,"b,c","say ""d""". Quotes that do not enclose a whole item are ordinary text.
func List(text string) ([]string, error) { return ListBy(text, ",") }

// ListBy is List for items that are parted by any of the given ASCII characters.
func ListBy(text, separators string) ([]string, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var items []string
	for {
		text = strings.TrimSpace(text)
		quoted := ""
		if strings.HasPrefix(text, `"`) {
			quoted = quotedItem.FindString(text)
			if quoted == "" {
				return nil, input.Errorf("the quote that opens %s is never closed", Quote(text)).
					Fix("add the closing quote")
			}
		}
		end := len(text)
		if i := strings.IndexAny(text[len(quoted):], separators); i >= 0 {
			end = len(quoted) + i
		}
		item := strings.TrimSpace(text[:end])
		if item != "" && item == quoted {
			item = strings.ReplaceAll(item[1:len(item)-1], `""`, `"`)
		}
		items = append(items, item)
		if end == len(text) {
			return items, nil
		}
		text = text[end+1:]
	}
}

var quotedItem = regexp.MustCompile(`^"(?:[^"]|"")*"`)

// Join is the reverse of List. It quotes only the items that need it, and
// those with a | or a ;, so that ListBy reads them back too.
func Join(items []string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = item
		isOdd := strings.HasPrefix(item, `"`) || item != strings.TrimSpace(item) || item == "" && len(items) == 1
		if isOdd || strings.ContainsAny(item, ",|;") {
			written[i] = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
	}
	return strings.Join(written, ",")
}
