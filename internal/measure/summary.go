package measure

import (
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// summarize reorders spans and describes them.
func summarize(spans []model.Time) result.Summary {
	if len(spans) == 0 {
		return result.Summary{}
	}
	sum := 0.0
	for _, s := range spans {
		sum += float64(s)
	}
	return result.Summary{
		Mean: sum / float64(len(spans)) / float64(model.Second),
		P50:  percentile(spans, 0.50),
		P95:  percentile(spans, 0.95),
		Max:  slices.Max(spans).Seconds(),
	}
}

func percentile(spans []model.Time, p float64) float64 {
	position := p * float64(len(spans)-1)
	i := int(position)
	selectNth(spans, i)
	low := spans[i].Seconds()
	if i+1 == len(spans) {
		return low
	}
	return low + float64((position-float64(i))*(slices.Min(spans[i+1:]).Seconds()-low))
}

// selectNth puts at n the value that sorting would, with nothing larger before
// it and nothing smaller after. Sorting would take a tenth of a large run.
func selectNth(s []model.Time, n int) {
	for rounds := 0; len(s) > 32 && rounds < 64; rounds++ {
		a, b, c := s[0], s[len(s)/2], s[len(s)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := 0, len(s)-1
		for i <= j {
			for s[i] < pivot {
				i++
			}
			for s[j] > pivot {
				j--
			}
			if i <= j {
				s[i], s[j] = s[j], s[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case n <= j:
			s = s[:j+1]
		case n >= i:
			s, n = s[i:], n-i
		default:
			return
		}
	}
	slices.Sort(s)
}
