package report

import (
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"
)

// Parquet writes rows of a flat struct, with the columns that CSV gives them. A
// nil pointer is a null. Text is written as it is, since no formula runs here.
func Parquet[Row any](w io.Writer, rows iter.Seq[Row]) error {
	const batchRows, groupRows, pageBytes = 1024, 1 << 18, 32 << 10
	out := parquet.NewGenericWriter[Row](w, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows),
		parquet.PageBufferSize(pageBytes)) // the default takes longer to allocate than a small run does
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
