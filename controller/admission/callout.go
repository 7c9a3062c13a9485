package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/wire"
)

const (
	calloutSubject = "$SYS.REQ.USER.AUTH"
	// In a larger crowd the server would give up on a box before its turn came.
	maxWaiting = 8192
	// An outside server pings a client two seconds after its CONNECT, and a client that is still
	// waiting takes that for a failure. Late answers would admit nobody, and delay the rest.
	answerWithin = time.Second
	decideWithin = 4 * time.Second // from then on, until the server gives up
	logPeriod    = 10 * time.Second
	// Far more than there are cores, because an answer may wait for the disk or for the centre.
	workers = 128

	fleetUser        = "fleet"
	maxMessage       = wire.MaxPiece + wire.MaxStderr + 1024
	maxSubscriptions = 4
)

var (
	errNoProof = errors.New("it did not sign the server's nonce with a key of its own")
	errShutOut = errors.New("it is banned, or has just flooded")
)

type callout struct {
	*nats.Msg
	deadline time.Time
}

func (d *Door) answerCallouts(ctx context.Context) error {
	waiting := make(chan callout, maxWaiting)
	subscription, err := d.config.Requests.Subscribe(calloutSubject, func(message *nats.Msg) {
		select {
		case waiting <- callout{message, time.Now().Add(answerWithin)}:
		default:
			_ = message.Respond(nil) // a refusal that costs nothing; the box tries again
		}
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	for range workers {
		d.workers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case request := <-waiting:
					_ = request.Respond(d.answer(ctx, request)) // a server that hears nothing refuses the box
				}
			}
		})
	}
	return d.config.Requests.Flush()
}

// answer returns the signed admission, or nothing, which refuses.
func (d *Door) answer(ctx context.Context, message callout) []byte {
	ctx, cancel := context.WithDeadline(ctx, message.deadline.Add(decideWithin))
	defer cancel()
	if time.Now().After(message.deadline) {
		return nil
	}
	request, err := jwt.DecodeAuthorizationRequestClaims(string(message.Data))
	if err != nil {
		return nil
	}
	signed, err := d.admit(ctx, request)
	if err != nil {
		d.sampledLog.Warn().Str("from", request.ClientInformation.Host).Msgf("refusing a connection: %v", err)
	}
	return []byte(signed)
}

func (d *Door) admit(ctx context.Context, request *jwt.AuthorizationRequestClaims) (_ string, err error) {
	user := jwt.NewUserClaims(request.UserNkey)
	user.Audience = string(natsserver.Boxes)
	if request.ClientInformation.Kind == "Leafnode" {
		err = d.admitCell(user, request.ConnectOptions.Password)
	} else {
		err = d.admitBox(ctx, user, request)
	}
	if err != nil {
		return "", err
	}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	if response.Jwt, err = user.Encode(d.config.Issuer); err != nil {
		return "", err
	}
	return response.Encode(d.config.Issuer)
}

func (d *Door) admitBox(ctx context.Context, user *jwt.UserClaims, request *jwt.AuthorizationRequestClaims) error {
	id, ok := provenID(request)
	if !ok {
		return errNoProof
	}
	if d.meter.shut(time.Now(), id) {
		return fmt.Errorf("box %s: %w", id, errShutOut)
	}
	decision := d.config.Authority.Decide(ctx, link.Applicant{Box: id, Token: request.ConnectOptions.Token})
	if decision.Refusal != "" {
		return fmt.Errorf("box %s: %s", id, decision.Refusal)
	}
	user.Name, user.Expires, user.NatsLimits.Payload, user.Subs = id.String(), decision.Expires, maxMessage, maxSubscriptions
	subject := func(topic wire.Topic) string { return topic.Subject(id) }
	if decision.Fleet {
		user.Name, subject = fleetUser, func(topic wire.Topic) string { return topic.Wildcard(wire.Emulated) }
	}
	user.Pub.Allow.Add(subject(wire.Beats), subject(wire.Results))
	user.Sub.Allow.Add(subject(wire.Resets), subject(wire.Leases))
	return nil
}

// admitCell confines a leaf connection to its own cell's subjects.
func (d *Door) admitCell(user *jwt.UserClaims, token string) error {
	name, _, err := link.ParseToken(token)
	if err != nil || d.config.CheckCell == nil || !d.config.CheckCell(token) {
		return errors.New("a cell's token is void, or not this station's: make one with oddci cell token")
	}
	user.Name = "cell " + string(name)
	user.Pub.Allow.Add(name.Subjects(link.Up))
	user.Sub.Allow.Add(name.Subjects(link.Down))
	return nil
}
