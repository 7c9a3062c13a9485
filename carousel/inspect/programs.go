package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/asticode/go-astits"

	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// fixedPIDs names the PIDs that DVB reserves. Other systems use them freely, so a PMT overrides this.
var fixedPIDs = map[tsmux.PID]string{
	tsmux.PIDPAT: "PAT", tsmux.PIDCAT: "CAT", tsmux.PIDNIT: "NIT", tsmux.PIDSDT: "SDT",
	pidEIT: "EIT", 0x13: "RST", pidTDT: "TDT", label.PIDISDBInformation: "ISDB-Tb information", tsmux.PIDNull: "null",
}

// components yields the components of all programs.
func components(programs []tr101290.Program) iter.Seq[tsmux.Component] {
	return func(yield func(tsmux.Component) bool) {
		for _, p := range programs {
			if p.PMT == nil {
				continue
			}
			for _, c := range p.PMT.Components {
				if !yield(c) {
					return
				}
			}
		}
	}
}

func lists(p tr101290.Program, pid tsmux.PID) bool {
	return p.PMT != nil && slices.ContainsFunc(p.PMT.Components, func(c tsmux.Component) bool { return c.PID == pid })
}

func (a *Analyser) programs() []Program {
	programs := []Program{}
	for _, watched := range a.monitor.Programs() {
		p := Program{Number: watched.Number, PMTPID: watched.PID, PCRPID: tsmux.PIDNull, Components: []Component{}}
		a.si.describe(&p)
		if pmt := watched.PMT; pmt != nil {
			p.HasPMT, p.Version, p.PCRPID = true, pmt.Version, pmt.PCRPID
			for _, c := range pmt.Components {
				component := Component{PID: c.PID, Type: c.Type, Kind: label.Component(*pmt, c), Languages: languages(c)}
				if tag, tagged := c.Tag(); tagged {
					component.Tag = &tag
				}
				p.Components = append(p.Components, component)
			}
		}
		programs = append(programs, p)
	}
	return programs
}

var languageTags = []uint8{
	astits.DescriptorTagISO639LanguageAndAudioType, astits.DescriptorTagExtension, astits.DescriptorTagSubtitling, astits.DescriptorTagTeletext,
}

// languages returns those of a component's audio, subtitles and teletext subtitles.
func languages(c tsmux.Component) []string {
	// Each descriptor is decoded alone, so that a malformed one hides no other.
	var codes []string
	for _, d := range c.Descriptors {
		if !slices.Contains(languageTags, d.Tag) {
			continue
		}
		sections, err := tsmux.PMT{Descriptors: tsmux.Descriptors{d}}.Sections()
		if err != nil {
			continue
		}
		pmt := decodeSection(sections[0]).PMT
		if pmt == nil || len(pmt.ProgramDescriptors) == 0 {
			continue
		}
		decoded := pmt.ProgramDescriptors[0]
		if code := supplementaryLanguage(decoded); code != "" {
			return []string{code}
		}
		for _, raw := range languagesIn(decoded) {
			if code := letterCode(raw); code != "" && !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	return codes
}

// supplementaryLanguage returns the language of an audio description or the like. It overrides the ISO 639 descriptor.
func supplementaryLanguage(d *astits.Descriptor) string {
	if d.Extension == nil || d.Extension.SupplementaryAudio == nil {
		return ""
	}
	return letterCode(d.Extension.SupplementaryAudio.LanguageCode)
}

func languagesIn(d *astits.Descriptor) (codes [][]byte) {
	switch {
	case d.ISO639LanguageAndAudioType != nil:
		// go-astits returns all entries, {language:24 audio_type:8}, as one language.
		for entry := range slices.Chunk(d.ISO639LanguageAndAudioType.Language, 4) {
			codes = append(codes, entry[:min(len(entry), 3)])
		}
	case d.Subtitling != nil:
		for _, item := range d.Subtitling.Items {
			codes = append(codes, item.Language)
		}
	case d.Teletext != nil:
		for _, item := range d.Teletext.Items {
			if item.Type == astits.TeletextTypeTeletextSubtitlePage || item.Type == astits.TeletextTypeTeletextSubtitlePageForHearingImpairedPeople {
				codes = append(codes, item.Language)
			}
		}
	}
	return codes
}

// letterCode returns a three-letter language or country code in lower case, or "" for anything else.
func letterCode(raw []byte) string {
	code := strings.ToLower(string(raw))
	if len(code) != 3 || strings.ContainsFunc(code, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return ""
	}
	return code
}

// isISDB reports whether the stream has ISDB-Tb's information packets or data components.
func (a *Analyser) isISDB() bool {
	return a.monitor.Stats(label.PIDISDBInformation).Packets > 0 || slices.ContainsFunc(a.monitor.Programs(), func(p tr101290.Program) bool {
		return p.PMT != nil && label.IsISDB(*p.PMT)
	})
}

func (a *Analyser) pids(programs []Program) (pids []PID) {
	listed := map[tsmux.PID]string{}
	for _, p := range programs {
		if p.PCRPID != tsmux.PIDNull && p.PCRPID != tsmux.PIDPAT {
			listed[p.PCRPID] = cmp.Or(listed[p.PCRPID], "PCR")
		}
		listed[p.PMTPID] = "PMT"
		for _, c := range p.Components {
			listed[c.PID] = c.Kind
		}
	}
	for pid := range tsmux.PIDNull + 1 {
		if stats := a.monitor.Stats(pid); stats.Packets > 0 {
			pids = append(pids, PID{
				PID: pid, Kind: cmp.Or(listed[pid], fixedPIDs[pid], a.tables[pid], "unlisted"),
				Packets: stats.Packets, Bitrate: a.bitrate(stats.Packets),
				Scrambled: stats.Scrambled, ContinuityErrors: stats.ContinuityErrors, CRCErrors: stats.CRCErrors,
			})
		}
	}
	return pids
}

// checkDataCRCs covers the sections that TR 101 290 leaves out.
func (a *Analyser) checkDataCRCs(programs []tr101290.Program) tr101290.Check {
	c := tr101290.Check{ID: "data-crc", Name: "Data section CRC", Unit: "errors", Status: tr101290.Pass}
	for pid := tsmux.FirstFreePID; pid < tsmux.PIDNull; pid++ {
		corrupt := a.monitor.Stats(pid).CRCErrors - a.earlier.crcErrors[pid]
		if corrupt > 0 && !slices.ContainsFunc(programs, func(p tr101290.Program) bool { return p.PID == pid }) {
			c.Measured += float64(corrupt)
			c.AddFault(tr101290.OnPID(pid), fmt.Sprint(corrupt, " corrupt"))
		}
	}
	return c
}
