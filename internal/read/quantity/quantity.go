// Package quantity reads Kubernetes quantities, exactly. It is apart from package
// parse so that only the readers of manifests depend on Kubernetes' library.
package quantity

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// form cuts a quantity into its digits, its exponent and its unit. It bounds the
// first two, since the library would work 1e-999999999 out to the last digit.
var form = regexp.MustCompile(`^([-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))([eE][-+]?0*\d\d?)?\s*([a-zA-Z]{0,3})$`)

// Parse reads a quantity from 0 to parse.MaxBytes, such as 500m, 1e3 or 8Gi.
// It also takes the spellings of a size that people type, such as 8GB or 8 GiB.
func Parse(s string) (resource.Quantity, error) {
	q, ok := read(strings.TrimSpace(s))
	if !ok || q.Sign() < 0 || q.CmpInt64(int64(parse.MaxBytes)) > 0 {
		return resource.Quantity{}, input.Errorf("%s is not a quantity that a pod or a node can have", parse.Quote(s)).
			Fix("write one from 0 to 1Pi, such as 4, 500m or 8Gi")
	}
	return q, nil
}

// ParseAny is Parse for a quota, which may be larger than any node.
func ParseAny(s string) (resource.Quantity, error) {
	q, ok := read(strings.TrimSpace(s))
	if !ok || q.Sign() < 0 {
		return resource.Quantity{}, input.Errorf("%s is not a quantity", parse.Quote(s)).
			Fix("write one such as 4, 500m or 8Gi")
	}
	return q, nil
}

func read(s string) (resource.Quantity, bool) {
	m := form.FindStringSubmatch(s)
	if m == nil {
		return resource.Quantity{}, false
	}
	number, unit := m[1]+m[2], suffix(m[3])
	if m[2] != "" && unit != "" { // Kubernetes takes an exponent or a unit, but not both
		number = new(resource.MustParse(number)).AsDec().String()
	}
	q, err := resource.ParseQuantity(number + unit)
	return q, err == nil
}

// suffix spells a unit as Kubernetes does. A lone m is a thousandth, even of a byte.
func suffix(unit string) string {
	size := strings.TrimSuffix(strings.ToLower(unit), "b")
	switch {
	case unit == "m" || strings.ContainsAny(unit, "uUnN"):
		return unit
	case size == "" || size == "k":
		return size
	}
	return strings.ToUpper(size[:1]) + size[1:]
}

// AmountScale is the power of ten in which a model.Amount counts.
const AmountScale resource.Scale = -4

// ToAmount rounds a quantity up to an amount. It reports false if there is too much to count.
func ToAmount(q resource.Quantity) (model.Amount, bool) {
	const maxUnits = 100_000_000
	return model.Amount(q.ScaledValue(AmountScale)), q.CmpInt64(maxUnits) <= 0
}

// Amount reads a quantity of CPUs, GPUs or an extended resource.
func Amount(s string) (model.Amount, error) {
	q, err := Parse(s)
	amount, countable := ToAmount(q)
	if !countable {
		return 0, input.Errorf("%s is too large", parse.Quote(s)).Fix("check the unit")
	}
	return amount, err
}

// Whole reads a quantity and rounds it up to whole units, such as bytes.
func Whole[T ~int64](s string) (T, error) {
	q, err := Parse(s)
	return T(q.Value()), err
}
