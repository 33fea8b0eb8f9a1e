// Command pbt trains a small network to tell two spirals apart. It is a model
// trial: it loads the checkpoint that it finds, trains for a few epochs, prints
// its metrics and saves in place.
package main

import (
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const hidden = 32

// Network has one tanh layer. Its fields are exported for the checkpoint.
type Network struct {
	In    [hidden][3]float64 // x, y and bias
	Out   [hidden]float64
	Epoch int
}

type sample struct{ x, y, label float64 }

func main() {
	rate := flag.Float64("lr", 0.01, "learning rate")
	decay := flag.Float64("weight-decay", 0, "weight decay")
	epochs := flag.Int("epochs", 10, "epochs to train for")
	dir := flag.String("checkpoint", ".", "directory of the checkpoint")
	flag.Parse()

	file := filepath.Join(*dir, "network.gob")
	net, err := load(file)
	if err != nil {
		log.Fatal(err)
	}
	train, validation := spirals(4000, 1), spirals(1000, 2)
	for range *epochs {
		net.Epoch++
		for _, i := range rand.New(rand.NewPCG(3, uint64(net.Epoch))).Perm(len(train)) {
			net.learn(train[i], *rate, *decay)
		}
		loss, accuracy := net.evaluate(validation)
		fmt.Printf("epoch %d: loss=%.5f accuracy=%.4f\n", net.Epoch, loss, accuracy)
	}
	if err := save(file, net); err != nil {
		log.Fatal(err)
	}
}

func spirals(n int, seed uint64) []sample {
	rng := rand.New(rand.NewPCG(seed, 0))
	samples := make([]sample, n)
	for i := range samples {
		radius, label := 3*math.Sqrt(rng.Float64()), float64(i%2)
		sin, cos := math.Sincos(math.Pi * (1.25*radius + label))
		samples[i] = sample{radius*cos + 0.1*rng.NormFloat64(), radius*sin + 0.1*rng.NormFloat64(), label}
	}
	return samples
}

// predict returns the chance that the label is 1, and the hidden layer's output.
func (n *Network) predict(s sample) (p float64, h [hidden]float64) {
	sum := 0.0
	for i, w := range n.In {
		h[i] = math.Tanh(w[0]*s.x + w[1]*s.y + w[2])
		sum += n.Out[i] * h[i]
	}
	return 1 / (1 + math.Exp(-sum)), h
}

// learn takes one step of gradient descent on the cross-entropy.
func (n *Network) learn(s sample, rate, decay float64) {
	p, h := n.predict(s)
	for i := range n.In {
		back := (p - s.label) * n.Out[i] * (1 - h[i]*h[i])
		n.Out[i] -= rate * ((p-s.label)*h[i] + decay*n.Out[i])
		for k, x := range [3]float64{s.x, s.y, 1} {
			n.In[i][k] -= rate * (back*x + decay*n.In[i][k])
		}
	}
}

func (n *Network) evaluate(samples []sample) (loss, accuracy float64) {
	for _, s := range samples {
		p, _ := n.predict(s)
		right := 1 - math.Abs(s.label-p)
		loss -= math.Log(max(right, 1e-12))
		if right > 0.5 {
			accuracy++
		}
	}
	return loss / float64(len(samples)), accuracy / float64(len(samples))
}

// load returns a new network if there is no checkpoint.
func load(file string) (*Network, error) {
	n := &Network{}
	f, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		rng := rand.New(rand.NewPCG(4, 0))
		for i := range n.In {
			n.In[i] = [3]float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}
		}
		return n, nil
	} else if err != nil {
		return nil, err
	}
	return n, errors.Join(gob.NewDecoder(f).Decode(n), f.Close())
}

func save(file string, n *Network) error {
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(f).Encode(n), f.Close())
}
