package model

// Throughputs holds measured training speeds.
type Throughputs map[TrainingKind]SpeedCurve

// TrainingKind is a model at one global batch size.
type TrainingKind struct {
	Model     string
	BatchSize int
}

// Kind returns the key of the job's speed curve.
func (t *Training) Kind() TrainingKind { return TrainingKind{t.Model, t.BatchSize} }

// SpeedCurve lists the sizes at which a job can run, fewest GPUs first. More
// GPUs may be slower.
type SpeedCurve []Speed

// Speed is the iterations a second that a number of GPUs give. It is above 0.
type Speed struct {
	GPUs      int
	PerSecond float64
}
