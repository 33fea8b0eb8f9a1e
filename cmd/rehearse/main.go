// Command rehearse predicts what a change would do to a GPU cluster.
package main

import (
	"os"

	"github.com/rehearse/rehearse/internal/cli"
)

func main() { os.Exit(cli.Main()) }
