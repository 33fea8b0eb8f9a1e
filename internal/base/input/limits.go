package input

// Limits on input, set above real use. Past one, a reader refuses as soon as it
// can know, so that a damaged file cannot exhaust memory or time.
const (
	MaxNodes       = 1_000_000
	MaxGPUsPerNode = 1024 // slices included
	MaxJobs        = 100_000_000
	MaxBundles     = 1_000_000 // in one job
	MaxLineBytes   = 16 << 20
	MaxWholeBytes  = 16 << 20  // of text that is parsed in one piece, as YAML is
	MaxYAMLMarks   = 4_000_000 // of punctuation in such a piece
	MaxNesting     = 100       // levels of YAML or JSON
	MaxAliased     = 1_000_000 // YAML nodes reached through aliases
)

// The range of a node's speed, as a factor on the pace of its jobs.
const MinSpeed, MaxSpeed = 0.001, 1000

// MaxQuietInstants bounds the instants in a row at which no job arrives or meets
// its fate. Rounds that go on while absurdly long jobs run would look like a hang.
const MaxQuietInstants = 3_000_000
