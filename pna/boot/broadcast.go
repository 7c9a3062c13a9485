package boot

import (
	"fmt"
	"runtime"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux"
)

const (
	progressEvery = 5 * time.Second
	// In bytes. It holds a control file; an agent is wanted too seldom to keep its blocks ahead.
	spareBlocks = 64 << 10
)

var (
	platform  = box.Linux(runtime.GOARCH)
	agentPath = wire.AgentPath(platform)
)

// broadcast is what the manager has learnt from the broadcast.
type broadcast struct {
	receiver *carousel.Receiver
	code     tsmux.Control // of the agent in the AIT; 0 while it is not listed
	verifier tuner.Verifier
	control  *wire.Control
	shown    time.Time
}

func (m *Manager) newReceiver() *carousel.Receiver {
	return tuner.NewReceiver(m.hearControl, carousel.ReceiverConfig{
		Spare:  spareBlocks,
		Want:   func(path string) bool { return path == agentPath && m.wantsAgent() },
		OnAIT:  m.hearAIT,
		OnFile: func(_ string, content []byte) { m.hearAgent(content) },
	})
}

func (m *Manager) wantsAgent() bool {
	return m.control != nil && m.agents.lacks(m.control.Agents[platform])
}

func (m *Manager) hearAIT(table tsmux.AIT) {
	code, ours := tuner.AgentControl(table)
	for _, app := range table.Applications {
		if name := string(app.Name()); !ours || name != wire.AgentName {
			m.log.Info().Str("name", fmt.Sprintf("%q", name)).Msgf("AIT: ignoring an application of type %#04x, since this box runs only the agent", table.Type)
		}
	}
	if !ours || code == m.code {
		return
	}
	m.code = code
	if code == 0 {
		m.log.Info().Msg("AIT: the agent is no longer listed")
	} else {
		m.log.Info().Msgf("AIT: the agent is listed as %s", code)
	}
}

func (m *Manager) hearControl(file []byte) {
	control, err := m.verifier.Verify(file)
	if err != nil && m.xlet == nil { // a running agent says so itself
		m.log.Warn().Err(err).Msg("signature: ignoring a control file")
	}
	if control == nil {
		return
	}
	last := m.control
	m.control = control
	if control.Epoch > m.agents.Epoch { // a power cut must not bring a revoked key back
		m.agents.Position = control.Position()
		m.save()
		m.log.Info().Uint64("epoch", control.Epoch).Msg("signature: the root key has certified the station, which revokes all earlier certificates")
	}
	agent := control.Agents[platform]
	if last != nil && last.Agents[platform] == agent {
		return
	}
	switch {
	case agent.IsZero():
		m.log.Warn().Msg("download: the station airs " + m.noAgent())
	case agent == m.agents.Rejected:
		m.log.Warn().Msg("download: ignoring the agent on air, which kept crashing here")
	case agent == m.agents.Current:
		m.log.Info().Msg("download: not needed, the agent on air is the one kept from an earlier boot")
	default:
		m.log.Info().Msgf("download: fetching %s from the carousel", agentPath)
		m.shown = time.Now()
	}
	if last != nil {
		m.receiver.Reacquire(agentPath)
	}
	m.receiver.Refresh()
}

func (m *Manager) noAgent() string {
	if m.control.Epoch > 0 {
		return fmt.Sprintf("no agent for %s that the root key has signed: give one to oddci key certify", platform)
	}
	return fmt.Sprintf("no agent for %s: give the station one with --agent", platform)
}

func (m *Manager) hearAgent(content []byte) {
	m.hasGarbage = true
	agent := box.NewBlob(content)
	if agent.Digest != m.control.Agents[platform] {
		m.log.Warn().Msg("signature: ignoring an agent whose digest the station did not sign")
		m.receiver.Reacquire(agentPath)
		return
	}
	if err := m.agents.install(agent, m.control.Position()); err != nil {
		m.log.Error().Err(err).Msg("cannot keep the agent: free some disk space")
		m.receiver.Reacquire(agentPath)
		return
	}
	m.save()
	m.log.Info().Int("bytes", len(content)).Msg("signature: the agent has the digest that the station signed")
	m.crashes, m.notBefore = 0, time.Time{}
	m.receiver.Refresh()
}

func (m *Manager) showProgress() {
	if !m.wantsAgent() || time.Since(m.shown) < progressEvery {
		return
	}
	m.shown = time.Now()
	if received, total := m.receiver.Progress(agentPath); total > 0 {
		m.log.Info().Msgf("download: %d%% of %d kB", 100*received/total, total/1000)
	}
}

// stuckAt says which step a stream that has ended never got past.
func (m *Manager) stuckAt() string {
	switch {
	case !m.verifier.HeardAny():
		return "it holds no OddCI control file: check the tuner"
	case m.control == nil:
		return "it holds no current control file from the trusted station: check the key"
	case m.control.Agents[platform].IsZero():
		return "it carries " + m.noAgent()
	case m.code != tsmux.ControlAutostart:
		return "its AIT does not list the agent as AUTOSTART"
	}
	return "the agent was not whole: loop the stream, or record for longer"
}
