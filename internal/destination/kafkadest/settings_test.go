package kafkadest

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/egress"
)

func TestSettingsWorkAsPeoplePasteThem(t *testing.T) {
	got := &redialv1.KafkaSettings{
		Brokers: []string{" SASL_SSL://A.example.com:9093, b.example.com:9093\r\n", "", "a.example.com:9093", "[2606:4700::1]:9093"},
		Topic:   " shop.orders\n", Tls: true, SaslMechanism: " scram_sha_512", Username: "redial ",
	}
	want := &redialv1.KafkaSettings{
		Brokers: []string{"a.example.com:9093", "b.example.com:9093", "[2606:4700::1]:9093"},
		Topic:   "shop.orders", Tls: true, SaslMechanism: "SCRAM-SHA-512", Username: "redial",
	}
	if err := Check(egress.Guard{}, got, nil); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}

func TestBadSettingsAreRefusedByField(t *testing.T) {
	type settings = redialv1.KafkaSettings
	var many []string
	for port := range 21 {
		many = append(many, fmt.Sprint("a.example.com:", port+1))
	}
	for want, edit := range map[string]func(*settings){
		"kafka.brokers: is required":                         func(s *settings) { s.Brokers = []string{" "} },
		`kafka.brokers: "a.example.com" must be a host and`:  func(s *settings) { s.Brokers = []string{"a.example.com"} },
		`kafka.brokers: "a:99999" must be a host and a port`: func(s *settings) { s.Brokers = []string{"a:99999"} },
		"kafka.brokers: has credentials in it":               func(s *settings) { s.Brokers = []string{"me:secret@a.example.com:9092"} },
		"kafka.brokers: has more than 20":                    func(s *settings) { s.Brokers = []string{strings.Join(many, ",")} },
		"kafka.brokers: blocked address: 127.0.0.1 is not":   func(s *settings) { s.Brokers = append(s.Brokers, "localhost:9092") },
		"kafka.brokers: blocked address: turn on kafka.tls":  func(s *settings) { s.Tls = false },
		`kafka.brokers: "ssl://a:1" asks for TLS`:            func(s *settings) { s.Brokers, s.Tls = []string{"ssl://a:1"}, false },
		"kafka.topic: is required":                           func(s *settings) { s.Topic = "" },
		"kafka.topic: must be":                               func(s *settings) { s.Topic = "my orders" },
		"kafka.sasl_mechanism: must be":                      func(s *settings) { s.SaslMechanism = "GSSAPI" },
		"kafka.sasl_mechanism: is required":                  func(s *settings) { s.SaslMechanism = "" },
		"kafka.username: is required":                        func(s *settings) { s.Username = "" },
		"kafka.username: has a line break":                   func(s *settings) { s.Username = "a\nb" },
	} {
		stored := &settings{Brokers: []string{"a.example.com:9092"}, Topic: "orders", Tls: true, SaslMechanism: "PLAIN", Username: "redial"}
		s := proto.CloneOf(stored)
		edit(s)
		if err := Check(egress.Guard{}, s, stored); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
}
