package raystate

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// record is one row or event being read.
type record struct {
	*Exports
	err error // its first fault
	// binary is set for events, whose ids are in base64.
	binary bool
}

// object is a mapping within a record. A field that is absent or faulty reads as zero.
type object struct {
	*record
	fields map[string]any
}

func (o object) fail(key string, err error) {
	if err != nil && o.err == nil {
		o.err = input.From(err).In(key)
	}
}

func (o object) has(key string) bool { return o.fields[key] != nil }

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.fields)) }

func (o object) child(key string) object { return o.wrap(key, o.fields[key]) }

func (o object) wrap(key string, value any) object {
	fields, isMapping := value.(map[string]any)
	if value != nil && !isMapping {
		o.fail(key, input.Errorf("expected keys and values"))
	}
	return object{o.record, fields}
}

func (o object) children(key string) []object {
	items, isList := o.fields[key].([]any)
	if o.has(key) && !isList {
		o.fail(key, input.Errorf("expected a list"))
	}
	all := make([]object, len(items))
	for i, item := range items {
		all[i] = o.wrap(key, item)
	}
	return all
}

// snakeCased returns the object with keys such as taskId spelt task_id. Ray sends events either way.
func (o object) snakeCased() object {
	fields := make(map[string]any, len(o.fields))
	for key, value := range o.fields {
		var name strings.Builder
		for _, c := range key {
			if unicode.IsUpper(c) {
				name.WriteByte('_')
			}
			name.WriteRune(unicode.ToLower(c))
		}
		fields[name.String()] = value
	}
	return object{o.record, fields}
}

// text reads any scalar, since Ray writes large numbers as strings in some places and not in others.
func (o object) text(key string) string {
	switch value := o.fields[key].(type) {
	case nil:
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		o.fail(key, input.Errorf("expected a single value"))
	}
	return ""
}

// value reads a field with a function such as parse.Count.
func value[T any](o object, key string, read func(string) (T, error)) (v T) {
	text := o.text(key)
	if text == "" {
		return v
	}
	v, err := read(text)
	o.fail(key, err)
	return v
}

// id gives "" for Ray's nil id, which has every bit set.
func (o object) id(key string) id {
	text := o.text(key)
	if o.binary {
		text = hex.EncodeToString(value(o, key, base64.StdEncoding.DecodeString))
	}
	if strings.Trim(text, "f") == "" {
		return ""
	}
	return id(text)
}

// ownID is id for the field that names the record.
func (o object) ownID(key string) id {
	own := o.id(key)
	if own == "" {
		o.fail(key, input.Errorf("the id is missing"))
	}
	return own
}

// Units of Ray's numeric times, in microseconds.
const nanoseconds, microseconds, milliseconds, seconds = 1e-3, 1, 1e3, 1e6

// span reads a number of some unit.
func (o object) span(key string, unit float64) model.Time {
	length := math.Round(value(o, key, parse.Number) * unit)
	if length > float64(model.MaxTime) {
		o.fail(key, input.Errorf("%s is too large for a time", parse.Quote(o.text(key))))
		return 0
	}
	return model.Time(length)
}

// instant reads a count of some unit from the Unix epoch, or a date. It gives 0 for none, which `ray list` prints
// as the epoch in the client's zone.
func (o object) instant(key string, unit float64) (at model.Time) {
	text := o.text(key)
	switch {
	case !strings.Contains(text, ":"):
		at = o.span(key, unit)
	case strings.HasPrefix(text, "1969-12-31"), strings.HasPrefix(text, "1970-01-01"):
	default:
		o.localDates = o.localDates || !strings.Contains(text, "T")
		at = max(0, value(o, key, parse.Calendar{Zone: o.opts.TimeZone}.Date))
	}
	return at
}

// seen is instant for a time at which the cluster was known to run.
func (o object) seen(key string, unit float64) model.Time {
	at := o.instant(key, unit)
	o.until = max(o.until, at)
	return at
}

// texts reads a mapping of scalars.
func (o object) texts(key string) map[string]string {
	all, texts := o.child(key), map[string]string{}
	for _, name := range all.keys() {
		texts[name] = all.text(name)
	}
	return texts
}

// typeOfTask gives the type whose number is 0 if there is none, since protobuf may leave that out.
func (o object) typeOfTask(key string) taskType {
	return cmp.Or(taskType(o.text(key)), normalTask)
}
