package yamldoc

// Reader keeps the first fault in a run of lookups, so that they need one check at
// their end. A lookup that fails gives nothing. The zero value is ready to use.
type Reader struct{ Err error }

// Fail records a fault, unless err is nil or there already is one.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// Read is As for a Reader, or for a type that embeds one.
func Read[T any](r interface{ Fail(error) }, v Value, read func(string) (T, error), fallback T) T {
	value, err := As(v, read, fallback)
	r.Fail(err)
	return value
}

// Text is Value.Text.
func (r *Reader) Text(v Value) string { return keep(r, v.Text) }

// Texts is Value.Texts.
func (r *Reader) Texts(v Value) []string { return keep(r, v.Texts) }

// List is Value.List.
func (r *Reader) List(v Value) []Value { return keep(r, v.List) }

// Fields is Value.Fields.
func (r *Reader) Fields(v Value) []Field { return keep(r, v.Fields) }

// Objects returns Kubernetes documents with each list, as kubectl prints one, replaced by its items.
func (r *Reader) Objects(docs []Value) (objects []Value) {
	for _, doc := range docs {
		if items := doc.Get("items"); items.IsList() {
			objects = append(objects, r.List(items)...)
		} else {
			objects = append(objects, doc)
		}
	}
	return objects
}

func keep[T any](r *Reader, lookUp func() (T, error)) T {
	value, err := lookUp()
	r.Fail(err)
	return value
}
