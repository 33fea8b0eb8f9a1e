package backend_test

import (
	"fmt"
	"log"

	"github.com/rehearse/rehearse/backend"
)

func Example() {
	b, err := backend.New(backend.Options{MaxConcurrency: 2, InternalClock: new(0.0)})
	if err != nil {
		log.Fatal(err)
	}
	for index, runtime := range []float64{30, 600, 45} {
		if err := b.Run(index, runtime); err != nil {
			log.Fatal(err)
		}
	}
	for more, _ := b.Advance(); more; more, _ = b.Advance() {
		fmt.Println(b.Now(), b.Status().Completed)
	}
	// Output:
	// 30 [0]
	// 75 [0 2]
	// 600 [0 2 1]
}
