package boot

import (
	"fmt"
	"os"
	"time"

	"github.com/oddci/oddci/pna/internal/hostfault"
	"github.com/oddci/oddci/tsmux"
)

const (
	// An agent that ends this many times in a row, each sooner than stableAfter, keeps crashing.
	maxCrashes  = 3
	stableAfter = time.Minute
	// An agent that has not initialised by then is killed, which counts as a crash.
	stuckAfter = 45 * time.Second

	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
	postponeFor  = 5 * time.Second
)

// followAIT moves the agent to the state that the AIT and the owner ask for.
func (m *Manager) followAIT() error {
	switch {
	case m.code == tsmux.ControlKill:
		m.destroy(true, "the AIT says KILL")
	case m.code == tsmux.ControlDestroy:
		m.destroy(false, "the AIT says DESTROY")
	case m.code == 0:
		m.destroy(false, "the AIT no longer lists it")
	case m.running != m.agents.Current:
		m.destroy(false, "a new one is on air")
	}
	due := m.code == tsmux.ControlAutostart && !m.agents.Current.IsZero()
	if m.xlet == nil && due && time.Now().After(m.notBefore) {
		m.load()
	}
	if m.xlet == nil {
		if m.ended && !due {
			return fmt.Errorf("the stream ended before the agent could start: %s", m.stuckAt())
		}
		return nil
	}
	if m.ended {
		m.xlet.endFeed()
	}
	if pauseWanted := m.pauseWanted.Load(); m.xlet.ready == nil && pauseWanted != m.paused {
		signal, message := ResumeSignal, "agent: started"
		m.paused = pauseWanted
		if pauseWanted {
			signal, message = PauseSignal, "agent: paused"
		}
		m.xlet.signal(signal)
		m.log.Info().Msg(message)
	}
	return nil
}

func (m *Manager) load() {
	if intact, err := m.agents.intact(); err != nil {
		m.postpone(err)
		return
	} else if !intact {
		m.log.Warn().Msg("agent: the kept copy is damaged, so it is fetched again")
		m.fallBack()
		m.receiver.Reacquire(agentPath)
		m.receiver.Refresh()
		return
	}
	m.running = m.agents.Current
	var err error
	m.xlet, err = startXlet(m.agents.path(m.running), m.config, m.played)
	if hostfault.Is(err) {
		m.postpone(err)
		return
	} else if err != nil {
		m.crashed(err, 0)
		return
	}
	m.log.Info().Int("pid", m.xlet.process.Pid).Str("digest", m.running.String()[:12]).Msg("agent: loaded")
}

// postpone takes a failed start that is the box's fault, and so no crash of the agent.
func (m *Manager) postpone(cause error) {
	m.notBefore = time.Now().Add(postponeFor)
	m.log.Warn().Err(cause).Msgf("agent: the box is short of memory or descriptors, and tries again in %s", postponeFor)
}

func (m *Manager) destroy(kill bool, reason string) {
	if m.xlet != nil {
		m.xlet.destroy(kill)
		m.xlet = nil
		m.log.Info().Msgf("agent: destroyed, since %s", reason)
	}
}

func (m *Manager) endIfStuck() {
	if m.xlet != nil && m.xlet.ready != nil && time.Since(m.xlet.started) > stuckAfter {
		m.log.Warn().Msgf("agent: it has not initialised within %s", stuckAfter)
		m.xlet.signal(os.Kill)
	}
}

func (m *Manager) crashed(cause error, lasted time.Duration) {
	if lasted > stableAfter {
		m.crashes = 0
	}
	m.crashes++
	if m.crashes >= maxCrashes && !m.agents.Previous.IsZero() {
		m.log.Warn().Err(cause).Msg("agent: it keeps crashing, so the box falls back to the one before")
		m.agents.Rejected, m.crashes = m.agents.Current, 0
		m.fallBack()
		return
	}
	wait := min(firstBackoff<<min(m.crashes-1, 16), maxBackoff)
	m.notBefore = time.Now().Add(wait)
	m.log.Warn().Err(cause).Msgf("agent: it has ended, and starts again in %s", wait)
}

func (m *Manager) fallBack() {
	m.agents.fallBack()
	m.save()
}
