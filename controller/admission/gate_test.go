package admission

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
)

const patience = time.Minute

type rig struct {
	*Gate
	t         *testing.T
	server    *natsserver.Server
	url       string
	station   *nats.Conn
	forgotten chan box.ID
	salts     sync.Map // by owner; false for one that may not lend
	noTabs    atomic.Bool
}

func newKey() (ed25519.PrivateKey, box.ID) {
	public, key, _ := ed25519.GenerateKey(nil)
	return key, box.KeyID(public)
}

func newRig(t *testing.T) *rig {
	key, _ := newKey()
	k := natsserver.Keys{Station: key}
	r := &rig{t: t, forgotten: make(chan box.ID, 100)}
	r.server = testenv.Must(natsserver.Open(natsserver.Config{Dir: t.TempDir(), Accounts: k.Accounts(), Listen: netip.MustParseAddrPort("127.0.0.1:0"), Log: zerolog.Nop()}))
	t.Cleanup(r.server.Close)
	connect := func(account natsserver.Account) *nats.Conn {
		conn := testenv.Must(r.server.Connect(k.As(account)))
		t.Cleanup(conn.Close)
		return conn
	}
	r.station = connect(natsserver.Boxes)
	r.Gate = testenv.Must(Open(t.Context(), Config{
		Keys: k, EnrolToken: "enrol", FleetToken: "fleet", Requests: connect(natsserver.Gate), System: connect(natsserver.System),
		JetStream: testenv.Must(jetstream.New(connect(natsserver.State))), Forget: func(id box.ID) { r.forgotten <- id }, Log: zerolog.Nop(),
		Operator: "admin", AdmitsTab: func(Lender) bool { return !r.noTabs.Load() },
		Enrolment: func(owner string) (string, bool) {
			salt, _ := r.salts.LoadOrStore(owner, "")
			text, exists := salt.(string)
			return text, exists
		},
	}))
	t.Cleanup(func() { r.Close() })
	r.url = fmt.Sprint("nats://127.0.0.1:", testenv.Must(r.server.Listen()))
	return r
}

func (r *rig) pass(id box.ID, owner string) string {
	return r.Pass(id, Lender{Account: owner}, time.Now().Add(time.Hour))
}

func (r *rig) restart(enrolToken string) {
	r.Close()
	config := r.config
	config.EnrolToken = enrolToken
	r.Gate = testenv.Must(Open(r.t.Context(), config))
}

// dial connects as a box does, but only once.
func (r *rig) dial(key ed25519.PrivateKey, token string, extra ...nats.Option) (*nats.Conn, error) {
	config := uplink.Config{Key: key, Token: token, Addresses: []string{r.url}}
	conn, err := uplink.Connect(config, extra...)
	if err == nil {
		r.t.Cleanup(conn.Close)
	}
	return conn, err
}

func (r *rig) refuses(why string, key ed25519.PrivateKey, token string, extra ...nats.Option) {
	r.t.Helper()
	if _, err := r.dial(key, token, extra...); !errors.Is(err, nats.ErrAuthorization) {
		r.t.Errorf("%s: got %v, want a refusal", why, err)
	}
}

// allowed reports whether the server let a new connection publish or subscribe.
func (r *rig) allowed(key ed25519.PrivateKey, token, subject string, publish bool) bool {
	conn := testenv.Must(r.dial(key, token))
	defer conn.Close()
	if publish {
		_ = conn.Publish(subject, nil)
	} else {
		testenv.Must(conn.SubscribeSync(subject))
	}
	if err := conn.Flush(); err != nil {
		r.t.Fatal(err)
	}
	return !errors.Is(conn.LastError(), nats.ErrPermissionViolation)
}

func awaitClosed(t *testing.T, conn *nats.Conn) {
	t.Helper()
	for deadline := time.Now().Add(patience); !conn.IsClosed(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the box is still connected")
		}
	}
}

func TestEachTokenReachesOnlyItsOwnSubjects(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	_, other := newKey()
	emulated := box.EmulatedID(other)
	for token, own := range map[string]box.ID{"enrol": id, r.EnrolToken("ann"): id, r.pass(id, "ann"): id, "fleet": emulated} {
		want := map[string]string{">": "", "_INBOX.x": "", "$JS.API.INFO": "", calloutSubject: "", findSubject: "", wire.Leases.Wildcard(wire.AllRealms): ""}
		for topic, verb := range map[wire.Topic]string{wire.Beats: "publish", wire.Results: "publish", wire.Resets: "subscribe", wire.Leases: "subscribe"} {
			want[topic.Subject(id)], want[topic.Subject(other)], want[topic.Subject(emulated)] = "", "", ""
			want[topic.Subject(own)] = verb
		}
		for subject, verb := range want {
			if got := r.allowed(key, token, subject, false); got != (verb == "subscribe") {
				t.Errorf("token %.6s, subscribing to %s: allowed is %v", token, subject, got)
			}
			if !strings.ContainsAny(subject, "*>") && r.allowed(key, token, subject, true) != (verb == "publish") {
				t.Errorf("token %.6s, publishing to %s: allowed should be %v", token, subject, verb == "publish")
			}
		}
	}
}

func TestTheBoxesAccountHasNoJetStream(t *testing.T) {
	r := newRig(t)
	if _, err := testenv.Must(jetstream.New(r.station)).AccountInfo(t.Context()); !errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	otherKey, other := newKey()
	r.refuses("no token", key, "")
	r.refuses("a wrong token", key, "enrol2")
	r.refuses("another box's pass", key, r.pass(other, "ann"))
	r.refuses("a pass as an owner's token", key, strings.Replace(r.pass(id, "ann"), passKind, ownerKind, 1))
	r.refuses("another owner's name", key, strings.Replace(r.EnrolToken("ann"), "YW5u", "Ym9i", 1))
	r.refuses("no key", key, "enrol", func(o *nats.Options) error { o.Nkey, o.SignatureCB = "", nil; return nil })
	var sign nats.SignatureHandler = func(nonce []byte) ([]byte, error) { return ed25519.Sign(key, nonce), nil }
	r.refuses("another box's key", key, "enrol", nats.Nkey(uplink.User(otherKey), sign))
	r.refuses("an old signature", key, "enrol", nats.Nkey(uplink.User(key), func([]byte) ([]byte, error) { return ed25519.Sign(key, nil), nil }))

	old := r.EnrolToken("ann")
	r.restart("replaced")
	r.refuses("the replaced token", key, "enrol")
	r.refuses("an owner's token from before", key, old)
	testenv.Must(r.dial(key, "replaced"))
}

func TestABanHolds(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	otherKey, _ := newKey()
	first, second, bystander := testenv.Must(r.dial(key, "enrol")), testenv.Must(r.dial(key, "enrol")), testenv.Must(r.dial(otherKey, "enrol"))
	if err := r.Ban(t.Context(), id); err != nil || r.Admits(id) || <-r.forgotten != id {
		t.Fatalf("Ban: %v; admits: %v", err, r.Admits(id))
	}
	awaitClosed(t, first)
	awaitClosed(t, second)
	if err := errors.Join(bystander.Flush(), r.station.Flush()); err != nil {
		t.Errorf("others were disconnected too: %v", err)
	}
	r.restart("enrol")
	r.refuses("banned", key, "enrol")
	if bans := r.Bans(); len(bans) != 1 || bans[0] != id {
		t.Errorf("bans: %v", bans)
	}
	if err := r.Unban(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	r.restart("enrol")
	testenv.Must(r.dial(key, "enrol"))
}

func TestAnOversizedMessageIsNotDelivered(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	conn := testenv.Must(r.dial(key, "enrol"))
	testenv.Must(r.station.SubscribeSync(">"))
	if err := r.station.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := conn.Publish(wire.Results.Subject(id), make([]byte, maxMessage+1)); !errors.Is(err, nats.ErrMaxPayload) {
		awaitClosed(t, conn)
	}
	if err := r.station.Flush(); err != nil || r.station.Stats().InMsgs != 0 {
		t.Errorf("the station got %d messages: %v", r.station.Stats().InMsgs, err)
	}
}

func TestBrowsersAreAdmittedOverWebSocket(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	r.url = r.server.WebSocket()
	if _, err := r.dial(key, ""); !errors.Is(err, uplink.ErrRefused) { // the server may hang up before its reason is read
		t.Errorf("without a pass: got %v, want a refusal", err)
	}
	if !r.allowed(key, r.pass(id, ""), wire.Beats.Subject(id), true) {
		t.Error("the tab cannot send its heartbeat")
	}
}

func TestMeter(t *testing.T) {
	m := newMeter()
	now, steady, flooder := time.Now(), box.ID{1}, box.ID{2}
	for range 100_000 {
		if now = now.Add(messageEvery); m.charge(now, steady, 100, false) {
			t.Fatal("a box within its rate is disconnected")
		}
	}
	disconnected := 0
	for i := 1; i <= 20_000; i++ {
		if m.charge(now, flooder, 100, false) {
			if disconnected++; i != 5001 {
				t.Errorf("disconnected at message %d", i)
			}
		}
	}
	if disconnected != 1 || !m.shut(now, flooder) || m.shut(now, steady) {
		t.Errorf("disconnected %d times; shut: %v and %v", disconnected, m.shut(now, flooder), m.shut(now, steady))
	}
	now = now.Add(floodPenalty + time.Second)
	if !m.charge(now, box.ID{3}, 0, true) || m.shut(now, flooder) {
		t.Errorf("after the penalty: shut is %v", m.shut(now, flooder))
	}
}
