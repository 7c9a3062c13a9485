package tables

import (
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
)

const (
	fieldTable = "table"

	tableSDTOther = 0x46
	tableEIT      = 0x4E
	lastEITTable  = 0x6F
	tableTDT      = 0x70
	tableRST      = 0x71
	tableTOT      = 0x73
)

var (
	// versioning is the part of a long header that follows the extension.
	versioning    = layout{reserved(2), number("version", 5), flag("current"), number("section_number", 8), number("last_section_number", 8)}.read
	dvbLoop       = descriptorLoop("descriptors", dvbDescriptors)
	runningStatus = oneOf("running_status", 3, map[uint64]string{1: "not running", 2: "starts soon", 3: "pausing", 4: "running", 5: "off air"})
	statusAndLoop = layout{runningStatus, flag("free_ca_mode"), sized(12, descriptors("descriptors", dvbDescriptors))}.read
	multiplexes   = layout{dvbLoop, reserved(4), sized(12, loop("transport_streams", transportStreamID, originalNetworkID, dvbLoop))}.read

	nit = layout{id("network_id", 16), versioning, multiplexes}
	sdt = layout{
		transportStreamID, versioning, originalNetworkID, reserved(8),
		loop("services", serviceID, reserved(6), flag("eit_schedule"), flag("eit_present_following"), statusAndLoop),
	}
	eit = layout{
		serviceID, versioning, transportStreamID, originalNetworkID, number("segment_last_section_number", 8), id("last_table_id", 8),
		loop("events", id("event_id", 16), dateTime("start_time"), seconds("duration_seconds", 24), statusAndLoop),
	}
)

// tableForms holds the layouts from the byte after the section's length up to its CRC.
var tableForms = map[uint8]form{
	tsmux.TablePAT: define("PAT", transportStreamID, versioning, loop("programs", id("program_number", 16), reserved(3), id("pid", 13))),
	tsmux.TableCAT: define("CAT", reserved(16), versioning, descriptors("descriptors", dvbDescriptors)),
	tsmux.TablePMT: define("PMT", id("program_number", 16), versioning, reserved(3), id("pcr_pid", 13), dvbLoop,
		loop("components", named("stream_type", 8, func(n uint64) string { return label.StreamType(uint8(n)) }), reserved(3), id("pid", 13), dvbLoop)),
	0x03:             define("TSDT", reserved(16), versioning, descriptors("descriptors", dvbDescriptors)),
	dsmcc.TableEvent: define("stream descriptors", id("table_id_extension", 16), versioning, descriptors("descriptors", mpegDescriptors)),
	tsmux.TableNIT:   {"NIT", nit},
	0x41:             {"NIT other", nit},
	tsmux.TableSDT:   {"SDT", sdt},
	tableSDTOther:    {"SDT other", sdt},
	0x4A:             define("BAT", id("bouquet_id", 16), versioning, multiplexes),
	0x4B:             define("UNT", id("action_type", 8), id("oui_hash", 8), versioning, oui, number("processing_order", 8)),
	tableEIT:         {"EIT", eit},
	0x4F:             {"EIT other", eit},
	tableTDT:         define("TDT", dateTime("time")),
	tableRST:         define("RST", loop("events", transportStreamID, originalNetworkID, serviceID, id("event_id", 16), reserved(5), runningStatus)),
	tableTOT:         define("TOT", dateTime("time"), dvbLoop),
	tsmux.TableAIT:   aitForm,
}

func isEIT(table uint8) bool { return table >= tableEIT && table <= lastEITTable }

// formOf reports false for a table that is not known.
func formOf(section tsmux.Section) (form, bool) {
	table := section.TableID()
	f, known := tableForms[table]
	switch isShort := table == tableTDT || table == tableRST || table == tableTOT; {
	case known && isShort != section.Long():
		return f, true
	case !section.Long():
		return define("unknown"), false
	case isEIT(table):
		return form{"EIT schedule", eit}, true
	}
	return define("unknown", id("table_id_extension", 16), versioning), false
}

// Decode returns the fields of a valid section. isdb selects ISDB-Tb's default character table and local times.
func Decode(pid tsmux.PID, section tsmux.Section, isdb bool) Record {
	const headerSize, crcSize = 3, 4
	f, _ := formOf(section)
	end := len(section)
	if section.Long() || section.TableID() == tableTOT {
		end -= crcSize
	}
	d := &decoder{data: section[headerSize:max(end, headerSize)], numbers: map[string]uint64{}, isdb: isdb}
	d.record = Record{{fieldTable, word(f.name)}, {"pid", identifier(uint64(pid), 13)}, {"table_id", identifier(uint64(section.TableID()), 8)}}
	f.layout.read(d)
	if d.short {
		return append(d.record, Field{fieldError, word("a length runs past the end of its loop or section")})
	}
	raw("data")(d)
	return d.record
}
