package assemble

import (
	"math/bits"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Slurm records only a job's sums over its nodes, and the reader cuts them evenly. These
// steps cut them otherwise where the even cut cannot be what the job had, or would get.

// size is the amounts that a cut divides: GPUs in whole ones, CPU and memory.
type size [3]int64

func sizeOf(r model.Resources) size {
	return size{int64(r.GPU / model.One), int64(r.CPU), int64(r.Memory)}
}

func (z size) plus(other size, times int64) size {
	for k := range z {
		z[k] += other[k] * times
	}
	return z
}

func (z size) within(room size) bool { return z[0] <= room[0] && z[1] <= room[1] && z[2] <= room[2] }

// largestFirst is the order in which the engine places a gang's bundles.
func largestFirst(a, b size) int { return slices.Compare(b[:], a[:]) }

// sumOf returns a request's sum, with what was lost to rounding when whole CPUs were cut evenly.
func sumOf(r *model.Request) size {
	sum := r.Sum()
	short := (model.One - sum.CPU%model.One) % model.One
	if short < model.Amount(r.Size()) {
		sum.CPU += short
	}
	return sizeOf(sum)
}

// grain is the steps in which Slurm hands out each resource.
var grain = size{1, int64(model.One), 1}

// pour deals up to an amount of one resource to the parts, to the lowest and then the first,
// and to none above its room. It returns what is left over.
func pour(parts, rooms []size, k int, amount int64) int64 {
	if amount == 0 {
		return 0
	}
	lack := func(i int, level int64) int64 {
		return max(0, min(level, rooms[i][k])/grain[k]*grain[k]-parts[i][k])
	}
	var level, top int64 // the highest that the amount reaches, and a bound on that
	for i := range parts {
		top = max(top, parts[i][k]+amount)
	}
	for step := grain[k] << bits.Len64(uint64(top/grain[k])) >> 1; step >= grain[k]; step /= 2 {
		var needed int64
		for i := range parts {
			needed = min(needed+lack(i, level+step), amount+1)
		}
		if needed <= amount {
			level += step
		}
	}
	for _, to := range []int64{level, level + grain[k]} {
		for i := range parts {
			more := min(amount, lack(i, to))
			parts[i][k] += more
			amount -= more
		}
	}
	return amount
}

// leastPart is what each of a job's nodes must have had: a CPU, as Slurm gives no node without one.
func leastPart(sum size, nodes int) size {
	return size{0, min(int64(model.One), sum[1]/int64(nodes)), 0}
}

// cut divides a sum among nodes as evenly as their rooms allow. What exceeds one list of rooms
// goes into the next. It reports whether all of it found room.
func cut(sum size, tiers ...[]size) (parts []size, fits bool) {
	nodes := len(tiers[0])
	least := leastPart(sum, nodes)
	parts, left := slices.Repeat([]size{least}, nodes), sum.plus(least, -int64(nodes))
	for k := range left {
		for _, rooms := range tiers {
			left[k] = pour(parts, rooms, k, left[k])
		}
	}
	return parts, left == size{}
}

// recut returns a request like r with one bundle for each part. All keep the named resources of the first.
func (s *settler) recut(r *model.Request, parts []size) *model.Request {
	changed := *r
	changed.Bundles, changed.Strategy = nil, model.StrictSpread
	parts = slices.SortedFunc(slices.Values(parts), largestFirst)
	for i, p := range parts {
		if i == 0 || p != parts[i-1] {
			each := model.Resources{
				GPU: model.Amount(p[0]) * model.One, CPU: model.Amount(p[1]), Memory: model.Bytes(p[2]),
				Named: r.Bundles[0].Named,
			}
			changed.Bundles = append(changed.Bundles, model.Bundle{Resources: each})
		}
		changed.Bundles[len(changed.Bundles)-1].Count++
	}
	for i, b := range changed.Bundles {
		for _, n := range b.Named {
			if n.CountsModel() {
				changed.Bundles[i].Resources = changed.Bundles[i].WithNamed(n.Name, min(n.Amount, b.GPU))
			}
		}
	}
	return s.shared.Intern(changed)
}

// evenParts returns the size of each of a request's bundles, in order.
func evenParts(r *model.Request) []size {
	parts := make([]size, 0, r.Size())
	for _, b := range r.Bundles {
		for range b.Count {
			parts = append(parts, sizeOf(b.Resources))
		}
	}
	return parts
}

// cutToPartitions cuts anew the recorded jobs whose nodes are unknown, if no nodes that they may use hold the
// even cut. One that has yet to start states only its least number of nodes, and may take more.
func (s *settler) cutToPartitions() {
	type asked struct {
		request *model.Request
		queue   string
		ran     bool
	}
	known := map[asked]*model.Request{}
	var uneven, widened int
	for i, j := range s.jobs {
		a := asked{j.Request, j.Owner.Queue, j.ReallyRan()}
		if j.Recorded() == nil || a.ran && (j.Request.Size() == 1 || len(s.ownNodes(j)) > 0) {
			continue
		}
		if known[a] == nil {
			known[a] = s.cutToPartition(a.request, a.queue, !a.ran)
		}
		switch r := known[a]; {
		case r == a.request:
			continue
		case r.Size() > a.request.Size():
			widened++
		default:
			uneven++
		}
		s.edit(i).Request = known[a]
	}
	if uneven > 0 {
		s.Notef("Jobs that fit their partition only in unequal parts (%d) are cut to its largest nodes.", uneven)
	}
	if widened > 0 {
		s.Notef("Jobs that never started and are too large for their least number of nodes (%d) take as few more "+
			"as hold them. GPUs that fit on one node are taken to be asked for on each, as with --gres.", widened)
	}
}

func (s *settler) cutToPartition(r *model.Request, queue string, mayWiden bool) *model.Request {
	even := evenParts(r)
	if r.Total || len(even) > 1 && r.Strategy != model.StrictSpread {
		return r
	}
	types := s.largestTypes(r, queue)
	if holdsEach(types, even) {
		return r
	}
	var rooms []size
	var all size
	asked, perNode := sumOf(r), even[0][0]
	most := len(even)
	if mayWiden {
		most = max(most, int(asked[1]/int64(model.One))) // a CPU on each
	}
	for _, t := range types {
		room := sizeOf(t.Resources)
		for range max(t.Count, t.Max) {
			rooms = append(rooms, room)
			for k := range all {
				all[k] = min(all[k]+room[k], model.Unlimited)
			}
			sum := asked
			if len(rooms) > len(even) && perNode <= room[0] {
				sum[0] = perNode * int64(len(rooms))
			}
			if len(rooms) >= len(even) && sum.within(all) {
				parts, _ := cut(sum, rooms)
				return s.recut(r, parts)
			}
			if len(rooms) >= most {
				return r
			}
		}
	}
	return r
}

// largestTypes returns the types that a request may use, by GPUs if it wants any, and then CPU and memory.
func (s *settler) largestTypes(r *model.Request, queue string) (types []*model.NodeType) {
	wantsGPUs := r.GPU() > 0
	for i := range s.filed {
		if t := &s.filed[i]; Serves(t, r, queue) && (t.Resources.GPU > 0 || !wantsGPUs) {
			types = append(types, t)
		}
	}
	slices.SortStableFunc(types, func(a, b *model.NodeType) int {
		x, y := sizeOf(a.Resources), sizeOf(b.Resources)
		if !wantsGPUs {
			x[0], y[0] = 0, 0
		}
		return largestFirst(x, y)
	})
	return types
}

// holdsEach reports whether each part finds a node of its own, the largest choosing first.
func holdsEach(types []*model.NodeType, parts []size) bool {
	used := make([]int, len(types))
	for _, part := range slices.SortedFunc(slices.Values(parts), largestFirst) {
		at := 0
		for at < len(types) && (used[at] == max(types[at].Count, types[at].Max) ||
			!part.within(sizeOf(types[at].Resources))) {
			at++
		}
		if at == len(types) {
			return false
		}
		used[at]++
	}
	return true
}
