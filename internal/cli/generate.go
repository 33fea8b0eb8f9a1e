package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/assemble/synth"
)

func newGenerate() *cobra.Command {
	var spec synth.Spec
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Write a synthetic workload as CSV",
		Long: `Write a made-up workload with Poisson arrivals and long-tailed run times. Its
requests suit nodes of 8 GPUs, 96 CPUs and 768 GiB; the largest takes four.`,
		Example: `  rehearse generate --jobs 10000 --seed 1 --gpus 128 --load 0.8 > jobs.csv`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := spec.Check(); err != nil {
				return err
			}
			return synth.WriteCSV(cmd.OutOrStdout(), spec)
		},
	}
	cmd.Flags().IntVar(&spec.Jobs, "jobs", 1000, "how many jobs to write")
	cmd.Flags().Uint64Var((*uint64)(&spec.Seed), "seed", 42, "selects the random numbers")
	cmd.Flags().IntVar(&spec.GPUs, "gpus", 64, "the size of the cluster that the arrivals are paced for")
	cmd.Flags().Float64Var(&spec.Load, "load", 0.8, "the share of those GPUs that the jobs would keep busy")
	return cmd
}
