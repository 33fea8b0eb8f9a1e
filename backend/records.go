package backend

import "github.com/rehearse/rehearse/internal/base/dense"

// index finds a trial's record. Tuners number their trials from 0, and a slice
// serves those in constant time however many there are; a map takes the rest.
type index struct {
	dense  []int32 // position + 1, or 0
	sparse map[int]int32
}

func (x *index) find(i int) (position int32, ok bool) {
	if i >= 0 && i < len(x.dense) && x.dense[i] > 0 {
		return x.dense[i] - 1, true
	}
	position, ok = x.sparse[i]
	return position, ok
}

func (x *index) add(i int, position int32) {
	const slack = 1024
	if i < 0 || i > 2*int(position)+slack {
		x.sparse[i] = position
	} else {
		*dense.At(&x.dense, i) = position + 1
	}
}

// records is a list that grows a block at a time, since copying it to grow would
// cost more than all the scheduling.
type records struct {
	blocks []*[blockSize]record
	count  int32
}

const blockSize = 256

func (l *records) at(position int32) *record {
	return &l.blocks[position/blockSize][position%blockSize]
}

func (l *records) add(r record) (position int32) {
	if l.count%blockSize == 0 {
		l.blocks = append(l.blocks, new([blockSize]record))
	}
	*l.at(l.count) = r
	l.count++
	return l.count - 1
}
