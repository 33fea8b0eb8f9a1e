package export

import (
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"
)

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
