package export

import (
	"encoding/csv"
	"io"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// CSV writes rows of a flat struct under the names in its parquet tags, so that
// both formats always have the same columns. A field is a string, a signed integer
// or a float, or a pointer to one; nil is an empty cell.
func CSV[Row any](w io.Writer, rows iter.Seq[Row]) error {
	var cells []string
	for f := range reflect.TypeFor[Row]().Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("parquet"), ",")
		cells = append(cells, name)
	}
	out := csv.NewWriter(w)
	if err := out.Write(cells); err != nil {
		return err
	}
	var current Row
	fields := reflect.ValueOf(&current).Elem()
	for current = range rows {
		for i := range cells {
			cells[i] = cell(reflect.Indirect(fields.Field(i)))
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func cell(v reflect.Value) string {
	switch {
	case !v.IsValid():
		return ""
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return inert(v.String())
}

// inert keeps a spreadsheet from taking a user's text as a formula, by putting
// an apostrophe before it if it starts like one.
func inert(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsRune("=+-@\t\r", rune(start[0])) {
		return "'" + text
	}
	return text
}

// writeParquet writes rows of a flat struct, with the columns that CSV gives them. A
// nil pointer is a null. Text is written as it is, since no formula runs here.
func writeParquet[Row any](w io.Writer, rows iter.Seq[Row]) error {
	const (
		batchRows = 1024
		groupRows = 1 << 18
		pageBytes = 32 << 10 // the default takes longer to allocate than a small run does
	)
	out := parquet.NewGenericWriter[Row](w,
		parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(pageBytes))
	batch := make([]Row, 0, batchRows)
	for row := range rows {
		batch = append(batch, row)
		if len(batch) == batchRows {
			if _, err := out.Write(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if _, err := out.Write(batch); err != nil {
		return err
	}
	return out.Close()
}
