package engine

// This file follows which waiting classes have room, so that a pass need not try the others.

// HasRoom reports whether a waiting class fits now. Do not ask inside a cluster.WhatIf.
func (c *Class) HasRoom() bool {
	c.monitorRoom()
	c.queue.e.cluster.SettleFits()
	return c.roomy
}

// WithRoom returns, in no meaningful order, the waiting classes that fit now, among those that were
// refused and perhaps others. Their jobs may all be held. Starting or dropping a job changes the list.
func (q *Queue) WithRoom() []*Class {
	q.e.cluster.SettleFits()
	return q.roomy
}

// monitorRoom is for a waiting class.
func (c *Class) monitorRoom() {
	if c.monitor == nil {
		c.monitor = c.queue.e.cluster.Monitor(c.shape, (*classListener)(c))
		c.queue.monitored++
		c.setRoomy(c.monitor.Fits())
		c.touch()
	}
}

// classListener is a Class as its monitor sees it, so that policies do not.
type classListener Class

func (l *classListener) FitChanged(fits bool) {
	if c := (*Class)(l); c.waiting > 0 {
		c.setRoomy(fits)
		c.touch()
	}
}

func (l *classListener) LackChanged() {
	if c := (*Class)(l); c.waiting > 0 && !c.roomy {
		c.touch()
	}
}

func (c *Class) setRoomy(roomy bool) {
	switch q := c.queue; {
	case roomy && !c.roomy:
		c.inRoomy = len(q.roomy)
		q.roomy = append(q.roomy, c)
	case c.roomy && !roomy:
		removeAt(&q.roomy, c.inRoomy).inRoomy = c.inRoomy
	}
	c.roomy = roomy
}

// wake is for a class whose first job has come.
func (c *Class) wake() {
	if c.monitor != nil {
		c.queue.monitored++
		c.setRoomy(c.monitor.Fits())
	}
}

// rest is for a class whose last job has left. Its monitor goes on for a while, since a common class soon comes back.
func (c *Class) rest() {
	if c.monitor == nil {
		return
	}
	q := c.queue
	q.monitored--
	c.setRoomy(false)
	if c.resting {
		return
	}
	oldest := q.resting[q.rests%len(q.resting)]
	q.resting[q.rests%len(q.resting)] = c
	q.rests++
	c.resting = true
	if oldest == nil {
		return
	}
	oldest.resting = false
	if oldest.waiting == 0 {
		oldest.monitor.Stop()
		oldest.monitor = nil
	}
}
