package admission

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/box"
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
	logPeriod    = 10 * time.Second

	fleetUser        = "fleet"
	maxMessage       = wire.MaxPiece + wire.MaxStderr + 1024
	maxSubscriptions = 4
)

var errNoProof = errors.New("it did not sign the server's nonce with a key of its own")

type callout struct {
	*nats.Msg
	deadline time.Time
}

func (g *Gate) answerCallouts(ctx context.Context) error {
	waiting := make(chan callout, maxWaiting)
	subscription, err := g.config.Requests.Subscribe(calloutSubject, func(message *nats.Msg) {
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
	// There are more workers than cores because a box with a new owner waits for the disk.
	for range 4 * runtime.GOMAXPROCS(0) {
		g.workers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case request := <-waiting:
					_ = request.Respond(g.answer(ctx, request)) // a server that hears nothing refuses the box
				}
			}
		})
	}
	return g.config.Requests.Flush()
}

// answer returns the signed admission, or nothing, which refuses.
func (g *Gate) answer(ctx context.Context, message callout) []byte {
	if time.Now().After(message.deadline) {
		return nil
	}
	request, err := jwt.DecodeAuthorizationRequestClaims(string(message.Data))
	if err != nil {
		return nil
	}
	signed, err := g.admit(ctx, request)
	if err != nil {
		g.sampledLog.Warn().Str("from", request.ClientInformation.Host).Msgf("refusing a connection: %v", err)
	}
	return []byte(signed)
}

func (g *Gate) admit(ctx context.Context, request *jwt.AuthorizationRequestClaims) (string, error) {
	id, ok := provenID(request)
	if !ok {
		return "", errNoProof
	}
	user := jwt.NewUserClaims(request.UserNkey)
	user.Audience = string(natsserver.Boxes)
	user.NatsLimits.Payload, user.Subs = maxMessage, maxSubscriptions
	subject := func(topic wire.Topic) string { return topic.Subject(id) }
	var err error
	if token := request.ConnectOptions.Token; same(token, g.config.FleetToken) {
		user.Name, subject = fleetUser, func(topic wire.Topic) string { return topic.Wildcard(wire.Emulated) }
	} else {
		user.Name = id.String()
		user.Expires, err = g.enrol(ctx, id, token)
	}
	if err != nil {
		return "", fmt.Errorf("box %s: %w", id, err)
	}
	user.Pub.Allow.Add(subject(wire.Beats), subject(wire.Results))
	user.Sub.Allow.Add(subject(wire.Resets), subject(wire.Leases))

	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	if response.Jwt, err = user.Encode(g.issuer); err != nil {
		return "", err
	}
	return response.Encode(g.issuer)
}

// enrol returns the Unix time at which the server is to end the connection, or 0.
func (g *Gate) enrol(ctx context.Context, id box.ID, token string) (expires int64, err error) {
	granted, expires, err := g.checkToken(token, id, time.Now())
	if err != nil {
		return 0, err
	}
	if g.Banned(id) || g.meter.shut(time.Now(), id) {
		return 0, errors.New("it is banned, or has just flooded")
	}
	return expires, g.setGrant(ctx, id, granted)
}
