package experiment

import (
	"slices"
	"testing"
)

func TestACurveIsBoundedAndKeepsItsEnds(t *testing.T) {
	var c Curve
	for reports := 1; reports <= 1000; reports++ {
		c.add(float64(-reports))
		var numbers []int
		for number, value := range c.Points() {
			if value != float64(-number) {
				t.Fatalf("report %d of %d is %v", number, reports, value)
			}
			numbers = append(numbers, number)
		}
		n := len(numbers)
		bounded := n <= maxCurvePoints+1 && n >= min(reports, maxCurvePoints/2)
		if !bounded || numbers[0] != 1 || numbers[n-1] != reports || !slices.IsSorted(numbers) {
			t.Fatalf("of %d reports it kept %v", reports, numbers)
		}
	}
}
