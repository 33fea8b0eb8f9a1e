package bound

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func size(cpus, gpus model.Amount) model.Resources {
	return model.Resources{CPU: cpus * model.One, GPU: gpus * model.One}
}

func workOn(types []Type, r model.Resources, hours float64) Work {
	return Work{Resources: r, Hours: hours, Speed: func(typ int) float64 {
		if has := types[typ].Resources; has.CPU < r.CPU || has.GPU < r.GPU {
			return 0
		}
		return 1
	}}
}

func TestTheBoundIsNearKnownOptima(t *testing.T) {
	types := []Type{{Resources: size(8, 0), PerHour: 1}, {Resources: size(16, 4), PerHour: 10}}
	paid := []Type{types[0], {Resources: size(8, 0), PerHour: 3, Committed: 2}}
	var many []Work
	for i := range 1000 {
		many = append(many, workOn(types, size(model.Amount(1)<<(i%3), 0), 8/float64(int(1)<<(i%3))))
	}
	for name, c := range map[string]struct {
		types []Type
		work  []Work
		want  model.Dollars
	}{
		"full nodes":             {types, []Work{workOn(types, size(2, 0), 40)}, 10},
		"one to a node":          {types, []Work{workOn(types, size(1, 3), 1)}, 10},
		"two to a node":          {types[:1], []Work{workOn(types, size(3, 0), 10)}, 5},
		"free rides beside GPUs": {types, []Work{workOn(types, size(1, 1), 4), workOn(types, size(1, 0), 20)}, 11},
		"nodes that are paid":    {paid, []Work{workOn(paid, size(8, 0), 5)}, 9},
		"more than the sample":   {types, many, 1000},
	} {
		if got := Least(c.types, c.work); got > c.want*(1+1e-9) || got < 0.97*c.want {
			t.Errorf("%s: the bound is %v, and the optimum %v", name, got, c.want)
		}
	}
}

func BenchmarkManyTypesAndSizes(b *testing.B) {
	var types []Type
	var work []Work
	for i := range model.Amount(800) {
		types = append(types, Type{Resources: size(4+i%190, i%9), PerHour: model.Dollars(1 + i%190 + i%9*20 + i%7)})
	}
	for i := range model.Amount(5000) {
		work = append(work, workOn(types, size(1+i%61, i%5), 1))
	}
	for b.Loop() {
		Least(types, work)
	}
}
