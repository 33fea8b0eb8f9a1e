package cli

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/record/prometheus"
)

func newRecordPrometheus() *cobra.Command {
	var o prometheus.Options
	var span, until, tokenFile string
	cmd := &cobra.Command{
		Use:   "prometheus URL",
		Short: "Recover a cluster's past from kube-state-metrics",
		Long: `Recover nodes, Jobs and pods from a Prometheus that scrapes kube-state-metrics,
and say what its metrics lack. The URL may hold a user and a password.`,
		Example: `  rehearse record prometheus https://prometheus.example.com --out past.jsonl --for 7d
  rehearse run --cluster past.jsonl --workload past.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Path == "" {
				return errNoHistoryFile
			}
			var err error
			o.For, err = recordingSpan(span)
			if err != nil {
				return err
			}
			o.Until, err = recordingEnd(until)
			if err != nil {
				return err
			}
			o.Token, err = readToken(tokenFile)
			if err != nil {
				return err
			}
			o.URL = args[0]
			o.Log = cmd.ErrOrStderr()
			return prometheus.Record(cmd.Context(), o)
		},
	}
	cmd.Flags().StringVar(&o.Path, "out", "", "write this new `FILE`")
	cmd.Flags().StringVar(&span, "for", "15d", "how far to go back, as a `DURATION`")
	cmd.Flags().StringVar(&until, "until", "", "end at this `TIME` and not now; it is in UTC unless it has a zone")
	cmd.Flags().StringArrayVar(&o.Labels, "label", nil, "use only series with this `NAME=VALUE`, such as cluster=prod")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "send the bearer token in this `FILE`")
	return cmd
}

func recordingEnd(text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	date, err := parse.Calendar{}.Date(text)
	if err != nil {
		return time.Time{}, input.From(err).In("--until")
	}
	return time.UnixMicro(int64(date)), nil
}

// readToken never repeats the path, which may be the token itself, given by mistake.
func readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	words := strings.Fields(string(text))
	if err != nil || len(words) != 1 {
		return "", input.Errorf("no token can be read from the file").In("--token-file").
			Fix("give the path of a file that holds only the token")
	}
	return words[0], nil
}
