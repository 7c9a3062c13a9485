package natsserver

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// serverLog passes on what the server has to say about storage and listeners. The
// rest is about single connections: strangers choose its words and its amount,
// and it may quote their credentials.
type serverLog struct {
	log       zerolog.Logger
	lastFatal atomic.Pointer[error]
}

func newServerLog(log zerolog.Logger) *serverLog {
	return &serverLog{log: log.Sample(&zerolog.BurstSampler{Burst: 3, Period: 10 * time.Second})}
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
	if strings.HasPrefix(format, "JetStream") || strings.HasPrefix(format, "Temporary") || strings.HasPrefix(format, "Error trying to connect as leafnode") {
		l.log.Error().Msgf("NATS: "+format, args...)
	}
}

func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
