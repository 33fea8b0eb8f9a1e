package read

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func writeJobs(tb testing.TB, jobs int) string {
	text := []byte("id,submit,duration,gpus,cpus,memory,user\n")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range jobs {
		gpus := 1 << random.IntN(4)
		text = fmt.Appendf(text, "job-%d,%.3f,%d,%d,%d,%dGi,user%d\n", i, float64(i)*0.7, random.IntN(20000), gpus,
			8*gpus, 32*gpus, random.IntN(50))
	}
	path := filepath.Join(tb.TempDir(), "jobs.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestRowsCostNoAllocations(t *testing.T) {
	allocations := func(jobs int) float64 {
		path := writeJobs(t, jobs)
		return testing.AllocsPerRun(1, func() {
			if _, err := File(path, Options{}); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(10_000), allocations(60_000); many-few > 100 {
		t.Errorf("50,000 more rows took %v more allocations", many-few)
	}
}

func BenchmarkMillionJobs(b *testing.B) {
	path := writeJobs(b, 1_000_000)
	b.Run("rehearse", func(b *testing.B) {
		for b.Loop() {
			if _, err := File(path, Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("encoding-csv", func(b *testing.B) {
		for b.Loop() {
			text, _ := os.ReadFile(path)
			r := csv.NewReader(bytes.NewReader(text))
			r.ReuseRecord = true
			for row, err := r.Read(); err == nil; row, err = r.Read() {
				for _, cell := range row[1:5] {
					_, _ = strconv.ParseFloat(cell, 64)
				}
			}
		}
	})
}
