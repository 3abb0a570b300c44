package cli

import (
	"cmp"
	"context"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// brokerFlags describe a webhook's queue or topic. As with [authenticationFlags], an update
// writes the flags over what is stored.
type brokerFlags struct {
	SQS   sqsFlags   `embed:""`
	Kafka kafkaFlags `embed:""`
}

// kind returns the kind of webhook that the flags are for, or nothing if none is given.
func (f brokerFlags) kind() webhook.Kind {
	switch {
	case f.SQS.given():
		return webhook.KindSQS
	case f.Kafka.given():
		return webhook.KindKafka
	}
	return ""
}

func (f brokerFlags) brokers(stored *redialv1.Webhook) (*redialv1.SqsSettings, *redialv1.KafkaSettings, error) {
	queue, queueErr := f.SQS.over(stored.GetSqs())
	topic, topicErr := f.Kafka.over(stored.GetKafka())
	return queue, topic, cmp.Or(queueErr, topicErr)
}

func (f brokerFlags) addBrokers(ctx context.Context, s *session, req *redialv1.UpdateWebhookRequest) error {
	if f.kind() == "" {
		return nil
	}
	stored, err := readForUpdate(ctx, s, req)
	if err == nil {
		req.Sqs, req.Kafka, err = f.brokers(stored)
	}
	return err
}

type sqsFlags struct {
	QueueURL *string `group:"SQS:" name:"sqs-queue-url" placeholder:"URL" help:"The queue's URL."`
	Region   *string `group:"SQS:" name:"sqs-region" placeholder:"REGION" help:"The queue's region, if its URL does not name one."`
	KeyID    *string `group:"SQS:" name:"sqs-access-key-id" placeholder:"ID" help:"An access key that may send to the queue."`
	Secret   *string `group:"SQS:" name:"sqs-secret-access-key" placeholder:"SECRET" help:"The key's secret, or - to read it from standard input."`
	Role     *string `group:"SQS:" name:"sqs-role-arn" placeholder:"ARN" help:"A role to assume in place of a key. \"redial webhooks trust-policy\" says what it must trust."`
}

func (f sqsFlags) given() bool { return f != sqsFlags{} }

// over returns the stored settings with the flags written over them, or nil if no flag is given.
func (f sqsFlags) over(stored *redialv1.SqsSettings) (*redialv1.SqsSettings, error) {
	if !f.given() {
		return nil, nil
	}
	switch none := new(""); { // A role and a key each take the place of the other.
	case orZero(f.Role) != "":
		f.KeyID = cmp.Or(f.KeyID, none)
	case orZero(f.KeyID) != "":
		f.Role = none
	}
	secret, err := readSecret(orStored(f.Secret, stored.GetSecretAccessKey()))
	return &redialv1.SqsSettings{
		QueueUrl:        orStored(f.QueueURL, stored.GetQueueUrl()),
		Region:          orStored(f.Region, stored.GetRegion()),
		AccessKeyId:     orStored(f.KeyID, stored.GetAccessKeyId()),
		SecretAccessKey: secret,
		RoleArn:         orStored(f.Role, stored.GetRoleArn()),
	}, err
}

type webhooksTrustPolicy struct {
	Org string `short:"o" aliases:"organization" placeholder:"ID" help:"The role's owner. An organization's own token needs none."`
}

func (c *webhooksTrustPolicy) Run(ctx context.Context, s *session) error {
	res, err := s.Organizations.GetRoleTrust(ctx, &redialv1.GetRoleTrustRequest{OrganizationId: c.Org})
	switch {
	case err != nil:
		return err
	case !res.GetEnabled():
		note("This server assumes no role until its operator sets REDIAL_AWS_ASSUME_ROLES=true.")
	case res.GetPrincipal() == "":
		note("The server's operator has not set REDIAL_AWS_PRINCIPAL, so ask for the AWS account to put in the policy.")
	}
	if s.json {
		return s.show(res)
	}
	return printLine(terminal.Block("", res.GetTrustPolicy()))
}

type kafkaFlags struct {
	Brokers   []string `group:"Kafka:" name:"kafka-brokers" placeholder:"HOST:PORT" help:"Some of the cluster's brokers; together they replace the old ones."`
	Topic     *string  `group:"Kafka:" name:"kafka-topic" placeholder:"TOPIC" help:"A topic that exists already."`
	TLS       *bool    `group:"Kafka:" name:"kafka-tls" negatable:"" help:"Connect with TLS, as any broker on the internet needs."`
	Mechanism *string  `group:"Kafka:" name:"kafka-sasl-mechanism" placeholder:"NAME" help:"PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. Empty means no login."`
	Username  *string  `group:"Kafka:" name:"kafka-username" placeholder:"NAME" help:"The user to log in as."`
	Password  *string  `group:"Kafka:" name:"kafka-password" placeholder:"PASSWORD" help:"The user's password, or - to read it from standard input."`
}

func (f kafkaFlags) given() bool {
	return cmp.Or(f.Topic, f.Mechanism, f.Username, f.Password) != nil || f.Brokers != nil || f.TLS != nil
}

// over returns the stored settings with the flags written over them, or nil if no flag is given.
func (f kafkaFlags) over(stored *redialv1.KafkaSettings) (*redialv1.KafkaSettings, error) {
	if !f.given() {
		return nil, nil
	}
	if f.Brokers == nil {
		f.Brokers = stored.GetBrokers()
	}
	if f.Mechanism != nil && *f.Mechanism == "" { // The login goes with its mechanism.
		f.Username, f.Password = cmp.Or(f.Username, f.Mechanism), cmp.Or(f.Password, f.Mechanism)
	}
	password, err := readSecret(orStored(f.Password, stored.GetPassword()))
	return &redialv1.KafkaSettings{
		Brokers:       f.Brokers,
		Topic:         orStored(f.Topic, stored.GetTopic()),
		Tls:           orStored(f.TLS, stored.GetTls()),
		SaslMechanism: orStored(f.Mechanism, stored.GetSaslMechanism()),
		Username:      orStored(f.Username, stored.GetUsername()),
		Password:      password,
	}, err
}
