package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// DecodeJSON is json.Unmarshal within MaxNesting, and with the errors of Mismatch. Those of syntax are kept.
func DecodeJSON(text []byte, into any) error {
	if err := checkNesting(text); err != nil {
		return err
	}
	return Mismatch(json.Unmarshal(text, into))
}

// DecodeKnownJSON is DecodeJSON for one value, in which a key that into lacks is an error. That offers the given keys.
func DecodeKnownJSON(text []byte, into any, keys []string) error {
	if err := checkNesting(text); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if key, isUnknown := strings.CutPrefix(err.Error(), "json: unknown field "); isUnknown {
		return Unknown("key", strings.Trim(key, `"`), keys)
	}
	return Mismatch(err)
}

// Mismatch words a decoder's error about a value of the wrong type. It returns any other error, or nil, as it is.
func Mismatch(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	return Errorf("unexpected %.40s", wrong.Value).In(wrong.Field).Fix("write %s", spelling(wrong.Type))
}

// spelling says how JSON gives a Go value of a type.
func spelling(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return "an integer, with no point or quotes"
	case zero.CanFloat():
		return "a number, with no quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "a list"
	}
	return "an object"
}

func checkNesting(text []byte) error {
	// Counting is far quicker than scanning, and settles it for most lines.
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= MaxNesting {
		return nil
	}
	_, err := new(Nesting).Scan(text)
	return err
}

// Nesting follows the brackets of JSON that comes in pieces.
type Nesting struct {
	depth           int
	quoted, escaped bool
}

// Scan takes the next piece. If that passes MaxNesting, it returns an error and the offset at which it does.
func (n *Nesting) Scan(piece []byte) (offset int, err error) {
	for i, c := range piece {
		switch {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.quoted = !n.quoted
		case n.quoted:
			n.escaped = c == '\\'
		case c == ']' || c == '}':
			n.depth--
		case c == '[' || c == '{':
			n.depth++
			if n.depth > MaxNesting {
				return i, Errorf("nested deeper than the limit of %d levels", MaxNesting).
					Fix("check the program that wrote it")
			}
		}
	}
	return len(piece), nil
}
