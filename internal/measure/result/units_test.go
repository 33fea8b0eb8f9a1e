package result

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// numberKeys lists the keys of all numbers that a value of the type can hold,
// with the given name for every entry of a list or a map.
func numberKeys(t reflect.Type, key, name string) (keys []string) {
	if t == reflect.TypeFor[Causes]() {
		return []string{key[1:] + ".cause"}
	}
	zero := reflect.Zero(t)
	switch {
	case zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return []string{key[1:]}
	case t.Kind() == reflect.Pointer:
		return numberKeys(t.Elem(), key, name)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return numberKeys(t.Elem(), key+"."+name, name)
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if f.IsExported() && tag != "-" && (key != "" || isFigure(tag)) {
				keys = append(keys, numberKeys(f.Type, key+"."+tag, name)...)
			}
		}
	}
	return keys
}

func TestEveryFigureIsDeclaredOnce(t *testing.T) {
	used := map[*regexp.Regexp]bool{}
	for _, key := range numberKeys(reflect.TypeFor[Result](), "", "0") {
		matches := 0
		for pattern := range compiledQuantities() {
			if pattern.MatchString(key) {
				used[pattern] = true
				matches++
			}
		}
		if matches != 1 {
			t.Errorf("%s matches %d patterns of quantities, want 1", key, matches)
		}
	}
	for pattern := range compiledQuantities() {
		if !used[pattern] {
			t.Errorf("%v matches no figure", pattern)
		}
	}
}

func TestAUsersNamesDoNotChangeAUnit(t *testing.T) {
	plain := numberKeys(reflect.TypeFor[Result](), "", "a")
	names := []string{"p4d.24xlarge", "team_s", "pay_usd", "fairness", "gpu_hours", "wait_s", "price_usd", ""}
	for _, name := range names {
		for i, key := range numberKeys(reflect.TypeFor[Result](), "", name) {
			if got, want := QuantityOf(key), QuantityOf(plain[i]); got != want {
				t.Errorf("%s is %+v, but %s is %+v", key, got, plain[i], want)
			}
		}
	}
}
