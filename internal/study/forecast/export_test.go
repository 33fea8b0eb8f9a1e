package forecast

// TrustLimits makes every job run to its time limit and no other arrive, as `squeue --start` assumes.
func (p *Present) TrustLimits() {
	p.arrivals = arrivals{}
	for i := range p.open {
		if j := &p.open[i]; j.TimeLimit > 0 {
			j.Duration, j.runTimes = j.TimeLimit, nil
		}
	}
}
