package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Model predicts the value at any point. Its values are warped: they keep the order of
// the data, the least of which is 0. It is not for concurrent use.
type Model struct {
	kernel *Kernel
	points [][]float64
	// factor is the rows of the Cholesky factor of the points' covariance, and residuals
	// the values less their mean, solved by it. Both grow by a row for each point.
	factor    [][]float64
	residuals []float64
	mean      float64
	scale     float64 // a standard deviation

	solved []float64 // scratch
}

// Condition returns the model of some data. There must be at least two different values.
func (f *Fit) Condition(points [][]float64, values []float64) *Model {
	m := &Model{kernel: &f.Kernel}
	warped := newWarp(values).at(f.depth)
	var ones []float64
	for i, point := range points {
		row := m.extend(point)
		ones = append(ones, (1-floats.Dot(row[:i], ones))/row[i])
		m.residuals = append(m.residuals, (warped[i]-floats.Dot(row[:i], m.residuals))/row[i])
	}
	// This mean gives little weight to each of a crowd, so the crowd round the best does not make far places look good.
	m.mean = floats.Dot(ones, m.residuals) / floats.Dot(ones, ones)
	floats.AddScaled(m.residuals, -m.mean, ones)
	m.scale = floats.Norm(m.residuals, 2) / math.Sqrt(float64(len(points)))
	return m
}

// extend adds a point's row to the factor, and returns it.
func (m *Model) extend(point []float64) []float64 {
	row := slices.Clone(m.solve(point))
	own := max(1-floats.Dot(row, row), 0) + m.kernel.Noise
	row = append(row, math.Sqrt(own))
	m.points, m.factor = append(m.points, point), append(m.factor, row)
	return row
}

// solve returns a point's covariance with the data, solved by the factor. It lasts until the next call.
func (m *Model) solve(point []float64) []float64 {
	m.solved = m.solved[:0]
	for i, row := range m.factor {
		rest := m.kernel.between(point, m.points[i]) - floats.Dot(row[:i], m.solved)
		m.solved = append(m.solved, rest/row[i])
	}
	return m.solved
}

// Predict returns the mean and the standard deviation of the true value at a point.
func (m *Model) Predict(point []float64) (mean, deviation float64) {
	const leastVariance = 1e-14 // what rounding leaves
	solved := m.solve(point)
	variance := max(1-floats.Dot(solved, solved), leastVariance)
	return m.mean + floats.Dot(solved, m.residuals), m.scale * math.Sqrt(variance)
}

// Noise returns the standard deviation of a measurement.
func (m *Model) Noise() float64 { return m.scale * math.Sqrt(m.kernel.Noise) }

// Suppose adds a point as if a warped value had been measured there.
func (m *Model) Suppose(point []float64, value float64) {
	row, last := m.extend(point), len(m.residuals)
	m.residuals = append(m.residuals, (value-m.mean-floats.Dot(row[:last], m.residuals))/row[last])
}

// Warped returns what the model makes of the data's values, for a caller that needs to name one of them.
func (f *Fit) Warped(values []float64) []float64 { return newWarp(values).at(f.depth) }
