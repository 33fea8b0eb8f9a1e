// Package decide answers one round of an autoscaler: given the nodes and the
// waiting work, which nodes to launch and remove, and why. Every rule is a pure
// function of a Situation. Work comes as shapes with counts, so a longer queue
// of the same shapes costs no more. A round reads each node and each shape, and a
// sieve then pairs only those that fit.
//
// RayV1 and RayV2 reproduce Ray 2.54, floating-point rounding and pooled GPUs
// included. Cheapest counts as the cluster does, and knows prices.
package decide
