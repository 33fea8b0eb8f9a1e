package parse

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Quantity reads a Kubernetes quantity, such as 500m, 1e3 or 8Gi. Unlike in a
// size, m is a thousandth, even of a byte.
func Quantity(s string) (float64, error) {
	s = strings.TrimSpace(s)
	var n float64
	var err error
	if i := strings.LastIndexAny(s, "mun"); i >= 0 && i == len(s)-1 {
		n, err = Number(s[:i])
		n /= map[byte]float64{'m': 1e3, 'u': 1e6, 'n': 1e9}[s[i]]
	} else if n, err = Number(s); err != nil {
		size, sizeErr := Bytes(s)
		n, err = float64(size), sizeErr
	}
	if err != nil || n > float64(maxBytes) {
		return 0, input.Errorf("%s is not a quantity that a pod or a node can have", Quote(s)).Fix("write one such as 4, 500m or 8Gi")
	}
	return n, nil
}
