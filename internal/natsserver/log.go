package natsserver

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// serverLog passes on what the server has to say about storage, listeners and a cell's link. The
// rest is about single connections: strangers choose its words and its amount,
// and it may quote their credentials.
type serverLog struct {
	log, leafLog zerolog.Logger
	cell         bool // its only leaf connection is its own
	lastFatal    atomic.Pointer[error]
}

var leafTrouble = regexp.MustCompile(`^Error trying to connect as leafnode|^\S+ - lid(_ws)?:`)

func newServerLog(log zerolog.Logger, cell bool) *serverLog {
	return &serverLog{
		log: log.Sample(&zerolog.BurstSampler{Burst: 3, Period: 10 * time.Second}), leafLog: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}), cell: cell,
	}
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.lastFatal.Store(new(fmt.Errorf(format, args...)))
}

func (l *serverLog) fatal() error {
	if err := l.lastFatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *serverLog) Errorf(format string, args ...any) {
	if strings.HasPrefix(format, "JetStream") || strings.HasPrefix(format, "Temporary") {
		l.log.Error().Msgf("NATS: "+format, args...)
	} else if l.cell && leafTrouble.MatchString(fmt.Sprintf(format, args...)) {
		l.leafLog.Warn().Msgf("the link to the centre: "+format, args...)
	}
}

func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
