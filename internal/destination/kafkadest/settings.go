package kafkadest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maxBrokers = 20
	useTLS     = "turn on kafka.tls; without it, only the networks that the operator lists in REDIAL_ALLOW_NETWORKS can be reached"
)

var (
	topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)
	// Kafka's own configuration writes a broker with the name of its protocol in front.
	protocolPrefix = regexp.MustCompile(`(?i)^(sasl_)?(ssl|plaintext)://`)
)

var mechanisms = map[string]func(user, password string) sasl.Mechanism{
	"PLAIN": func(user, password string) sasl.Mechanism {
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	},
	"SCRAM-SHA-256": func(user, password string) sasl.Mechanism {
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	},
	"SCRAM-SHA-512": func(user, password string) sasl.Mechanism {
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	},
}

// Check checks all of a topic's settings but the password, with no network call, and puts
// them in the form in which they are stored. Brokers that are as stored are not judged again.
func Check(guard egress.Guard, s, stored *redialv1.KafkaSettings) (err error) {
	if stored == nil || !slices.Equal(s.GetBrokers(), stored.GetBrokers()) || s.GetTls() != stored.GetTls() {
		if s.Brokers, err = parseBrokers(guard, s.GetBrokers(), s.GetTls()); err != nil {
			return webhook.Invalid("kafka.brokers", "%v", err)
		}
	}
	s.Topic, s.Username = strings.TrimSpace(s.GetTopic()), strings.TrimSpace(s.GetUsername())
	s.SaslMechanism = strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(s.GetSaslMechanism()), "_", "-"))
	switch logsIn := s.GetSaslMechanism() != ""; {
	case s.GetTopic() == "":
		return webhook.Invalid("kafka.topic", "is required")
	case !topicName.MatchString(s.GetTopic()), s.GetTopic() == ".", s.GetTopic() == "..":
		return webhook.Invalid("kafka.topic", "must be a topic's name: up to 249 letters, digits, dots, - and _")
	case logsIn && mechanisms[s.GetSaslMechanism()] == nil:
		return webhook.Invalid("kafka.sasl_mechanism", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case !logsIn && s.GetUsername()+strings.TrimSpace(s.GetPassword()) != "":
		return webhook.Invalid("kafka.sasl_mechanism", "is required beside a username or password: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case logsIn && s.GetUsername() == "":
		return webhook.Invalid("kafka.username", "is required beside a SASL mechanism")
	case strings.ContainsFunc(s.GetUsername(), unicode.IsControl):
		return webhook.Invalid("kafka.username", "has a line break or another control character in it; remove that")
	}
	return nil
}

// parseBrokers also takes several brokers in one string, as bootstrap.servers has them.
func parseBrokers(guard egress.Guard, typed []string, secure bool) (brokers []string, _ error) {
	for text := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(typed, " "), ",", " ")) {
		if strings.Contains(text, "@") { // The errors below quote the text.
			return nil, errors.New("has credentials in it; give them as username and password")
		}
		if strings.HasSuffix(strings.ToLower(protocolPrefix.FindString(text)), "ssl://") && !secure {
			return nil, fmt.Errorf("%.64q asks for TLS; turn on kafka.tls", text)
		}
		host, port, err := httpdest.ParseHost(protocolPrefix.ReplaceAllString(text, ""))
		if err != nil || port == "" {
			return nil, fmt.Errorf("%.64q must be a host and a port, as in kafka.example.com:9092", text)
		}
		if err := guard.JudgeHost(strings.Trim(host, "[]"), secure); errors.Is(err, egress.ErrNotSecure) {
			return nil, fmt.Errorf("%w: %s", egress.ErrBlocked, useTLS)
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(brokers, host+port) {
			brokers = append(brokers, host+port)
		}
		if len(brokers) > maxBrokers {
			return nil, fmt.Errorf("has more than %d brokers; a few are enough, since they name the rest", maxBrokers)
		}
	}
	if len(brokers) == 0 {
		return nil, errors.New("is required, as in kafka.example.com:9092")
	}
	return brokers, nil
}
