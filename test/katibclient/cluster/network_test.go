//go:build linux

package cluster

import (
	"fmt"
	"sync"

	"google.golang.org/grpc/resolver"
)

// routes plays the cluster's DNS and Services for every gRPC client in the process.
type routes struct {
	mu sync.Mutex
	// byName holds a loopback address for each SERVICE.NAMESPACE:PORT.
	byName map[string]string
}

func newRoutes() *routes {
	r := &routes{byName: map[string]string{}}
	resolver.Register(r)
	resolver.SetDefaultScheme(r.Scheme())
	return r
}

func (r *routes) add(name, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName[name] = address
}

func (r *routes) remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, name)
}

// Scheme implements resolver.Builder.
func (*routes) Scheme() string { return "cluster" }

// Build implements resolver.Builder. Katib makes a connection for each call, so one answer is enough.
func (r *routes) Build(to resolver.Target, c resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	address, found := r.byName[to.Endpoint()]
	if !found {
		return nil, fmt.Errorf("no such service: %s", to.Endpoint())
	}
	return settled{}, c.UpdateState(resolver.State{Addresses: []resolver.Address{{Addr: address}}})
}

type settled struct{}

func (settled) ResolveNow(resolver.ResolveNowOptions) {}
func (settled) Close()                                {}
