// Package parse reads the values that files, flags and settings share: numbers,
// amounts, sizes, spans and dates. Every function refuses NaN, infinity and
// values that would overflow, and all but Int refuse negative ones. Errors are
// *input.Error without a position, which the caller adds through input.From.
package parse

import (
	"math"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// The largest values accepted, which leave room to add up a million of them
// (Amount) or several thousand (Bytes).
const (
	maxAmount = 900_000_000 * model.One
	MaxBytes  = 1024 * model.TiB
	maxWhole  = 1 << 53
)

// Number reads a decimal number that is not negative, such as 12, 0.5 or 1e3.
func Number(s string) (float64, error) {
	n, err := Signed(s)
	if err == nil && n < 0 {
		return 0, input.Errorf("%s is negative", Quote(s)).Fix("write 0 or more")
	}
	return math.Abs(n), err // Abs, because of "-0"
}

// Signed reads a decimal number of either sign.
func Signed(s string) (float64, error) {
	if n, ok := fixed(s, 0); ok {
		return float64(n), nil
	}
	s = strings.TrimSpace(s)
	if s == "" {
		return 0, input.Errorf("the value is empty").Fix("write a number")
	}
	// ParseFloat alone would also take "NaN", "Inf" and hexadecimal.
	if strings.Trim(s, "0123456789.eE+-") == "" && !strings.ContainsAny(s, "xX_") {
		n, err := strconv.ParseFloat(s, 64)
		if err == nil {
			return n, nil
		}
		if math.IsInf(n, 0) {
			return 0, input.Errorf("%s is too large", Quote(s))
		}
	}
	return 0, input.Errorf("%s is not a number", Quote(s)).
		Fix("write digits with at most a decimal point, such as 12 or 0.5")
}

// Int reads a whole number of either sign. 12.0 and 1e3 are whole.
func Int(s string) (int, error) {
	n, err := Signed(s)
	switch {
	case err != nil:
		return 0, err
	case math.Abs(n) >= min(maxWhole, math.MaxInt):
		return 0, input.Errorf("%s is too large", Quote(s))
	case n != math.Trunc(n):
		return 0, input.Errorf("%s is not a whole number", Quote(s))
	}
	return int(n), nil
}

// Count reads a whole number that is not negative.
func Count(s string) (int, error) {
	n, err := Int(s)
	if n < 0 {
		return 0, input.Errorf("%s is negative", Quote(s)).Fix("write 0 or more")
	}
	return n, err
}

// Bool reads true, yes, on or 1, and their opposites, in any case.
func Bool(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, input.Errorf("%s is neither true nor false", Quote(s))
}

// Amount reads a number of CPUs, GPUs or other units: 4, 0.5, or 500m for
// thousandths.
func Amount(s string) (model.Amount, error) {
	if n, ok := fixed(s, 4); ok && model.Amount(n) <= maxAmount {
		return model.Amount(n), nil
	}
	if milli, ok := strings.CutSuffix(strings.TrimSpace(s), "m"); ok {
		if _, err := Signed(milli); err == nil {
			return ScaledAmount(milli, 1000)
		}
	}
	return ScaledAmount(s, 1)
}

// ScaledAmount reads an amount of which per make one unit: 100 for percent,
// 1000 for thousandths.
func ScaledAmount(s string, per float64) (model.Amount, error) {
	n, err := Number(s)
	switch {
	case err != nil:
		return 0, err
	case n/per > maxAmount.Float():
		return 0, input.Errorf("%s is too large", Quote(s)).Fix("an amount can be at most %s", maxAmount)
	case n > 0 && model.Units(n/per) == 0:
		return 0, input.Errorf("%s is too small", Quote(s)).Fix("amounts are counted in steps of 0.0001")
	}
	return model.Units(n / per), nil
}

// Bytes reads a size. Ki, Mi, Gi, Ti and Pi step by 1024, and K, M, G, T and P
// by 1000; case and a final B do not matter. A bare number is bytes.
func Bytes(s string) (model.Bytes, error) {
	return BytesIn(s, 1)
}

// BytesIn is Bytes for a place where a bare number counts the given unit.
func BytesIn(s string, bare model.Bytes) (model.Bytes, error) {
	s = strings.TrimSpace(s)
	number := strings.TrimRight(s, "bBiIkKmMgGtTpP")
	unit, known := float64(bare), true
	if number != s {
		unit, known = byteUnits[strings.TrimSuffix(strings.ToLower(s[len(number):]), "b")]
	}
	n, err := Signed(number)
	switch {
	case s == "":
		return 0, input.Errorf("the value is empty").Fix("write a size such as 512Mi or 64Gi")
	case err != nil || !known:
		return 0, input.Errorf("%s is not a size", Quote(s)).Fix("write one such as 512Mi or 64Gi")
	case n < 0:
		return 0, input.Errorf("%s is negative", Quote(s)).Fix("write 0 or more")
	case n*unit > float64(MaxBytes):
		return 0, input.Errorf("%s is too large", Quote(s)).Fix("a size can be at most %s", MaxBytes)
	}
	return model.Bytes(math.Round(n * unit)), nil
}

var byteUnits = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
}

// fixed is the exact and fast path for plain digits with at most the given
// number of decimals (up to 6). It returns the value times 10^decimals.
func fixed(s string, decimals int) (n int64, ok bool) {
	const maxDigits = 12 // before the point, so that the result fits 63 bits
	i := 0
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + int64(s[i]-'0')
	}
	if i == 0 || i > maxDigits {
		return 0, false
	}
	if i < len(s) {
		if s[i] != '.' || len(s)-i-1 > decimals {
			return 0, false
		}
		for i++; i < len(s); i++ {
			if s[i]-'0' > 9 {
				return 0, false
			}
			n = n*10 + int64(s[i]-'0')
			decimals--
		}
	}
	return n * powersOfTen[decimals], true
}

var powersOfTen = [...]int64{1, 10, 100, 1_000, 10_000, 100_000, 1_000_000}

// Quote returns a user's text as an error message should show it: in quotes,
// with control characters escaped, and cut short if long.
func Quote(s string) string {
	const longest = 60
	if len(s) > longest {
		return strconv.Quote(strings.ToValidUTF8(s[:longest], "")) + "..."
	}
	return strconv.Quote(s)
}
