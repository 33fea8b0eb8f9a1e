package katib

import (
	"context"
	"fmt"
	"slices"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// request is a GetSuggestionsRequest with its trials still encoded. The
// controller sends every trial every time, and all but a few are old news, so
// decoding them would be most of the service's time and memory.
type request struct {
	api.GetSuggestionsRequest // without Trials
	trials                    []wireTrial
}

// wireTrial is an encoded api.Trial.
type wireTrial struct{ name, whole []byte }

func (w wireTrial) decode() (*api.Trial, error) {
	t := &api.Trial{}
	if err := proto.Unmarshal(w.whole, t); err != nil {
		return nil, invalid(err)
	}
	return t, nil
}

// maxTrialsSent is more than fit in a request unless they are all but empty.
const maxTrialsSent = 1_000_000

// Field numbers in Katib's api.proto.
const (
	trialsField    = 2
	trialNameField = 1
)

// unmarshal keeps wire.
func (r *request) unmarshal(wire []byte) error {
	var rest []byte
	err := each(wire, func(number protowire.Number, value, whole []byte) error {
		switch {
		case number != trialsField || value == nil:
			rest = append(rest, whole...)
			return nil
		case len(r.trials) == maxTrialsSent:
			return fmt.Errorf("the request lists more than %d trials", maxTrialsSent)
		}
		r.trials = append(r.trials, wireTrial{whole: value})
		return each(value, func(number protowire.Number, value, _ []byte) error {
			if number == trialNameField && value != nil {
				r.trials[len(r.trials)-1].name = value
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return proto.Unmarshal(rest, &r.GetSuggestionsRequest)
}

// each visits a message's fields. value is nil unless the field is length-delimited.
func each(wire []byte, visit func(number protowire.Number, value, whole []byte) error) error {
	for len(wire) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(wire)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		var value []byte
		var size int
		if kind == protowire.BytesType {
			value, size = protowire.ConsumeBytes(wire[tagSize:])
		} else {
			size = protowire.ConsumeFieldValue(number, kind, wire[tagSize:])
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		if err := visit(number, value, wire[:tagSize+size]); err != nil {
			return err
		}
		wire = wire[tagSize+size:]
	}
	return nil
}

// codec is gRPC's usual one for everything but a request.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(grpcproto.Name)} }

func (c codec) Unmarshal(data mem.BufferSlice, into any) error {
	if r, ok := into.(*request); ok {
		return r.unmarshal(data.Materialize())
	}
	return c.CodecV2.Unmarshal(data, into)
}

// register is api.RegisterSuggestionServer, except that GetSuggestions gets a request.
func register(server *grpc.Server, s *service) {
	desc := api.Suggestion_ServiceDesc
	desc.Methods = slices.Clone(desc.Methods)
	i := slices.IndexFunc(desc.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == "GetSuggestions" })
	desc.Methods[i].Handler = s.handle
	server.RegisterService(&desc, s)
}

func (s *service) handle(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	var r request
	if err := decode(&r); err != nil {
		return nil, err
	}
	reply, err := s.suggest(&r)
	if err != nil {
		return nil, s.refuse(err)
	}
	return reply, nil
}
