package main

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// An object is a JSON object that keeps its order. A map would be written sorted, and
// readers expect calls and fields in the order of the proto files.
type object[V any] []member[V]

type member[V any] struct {
	Name  string
	Value V
}

func (o *object[V]) add(name string, value V) { *o = append(*o, member[V]{name, value}) }

// Get returns the value of a member, or the zero value if there is no such member.
func (o object[V]) Get(name string) (value V) {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return value
}

func (o object[V]) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		value, err := json.Marshal(m.Value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%q:%s", m.Name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
