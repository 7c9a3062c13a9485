package tables

import "maps"

const (
	fieldDescriptor = "descriptor"
	fieldError      = "error"
)

// form is the name and the layout of a table or a descriptor.
type form struct {
	name   string
	layout layout
}

func define(name string, steps ...step) form { return form{name, steps} }

// descriptorSet gives the meaning of tags, which depends on the table.
type descriptorSet map[uint8]form

func (s descriptorSet) with(more descriptorSet) descriptorSet {
	joined := maps.Clone(s)
	maps.Copy(joined, more)
	return joined
}

// descriptors reads a loop to the end. Bytes that a layout leaves are shown as data, and a
// descriptor that is too short for its layout is shown whole as that.
func descriptors(name string, set descriptorSet) step {
	return loop(name, func(d *decoder) {
		tag, length := uint8(d.bits(8)), int(d.bits(8))
		data := d.bytes(length)
		if d.short {
			return
		}
		f, known := set[tag]
		if !known {
			f.name = "unknown"
		}
		body := d.child(data)
		f.layout.read(body)
		if body.short {
			body = d.child(data)
			body.add(fieldError, word("too short for its fields"))
		}
		raw("data")(body)
		d.record = append(Record{{fieldDescriptor, word(f.name)}, {"tag", identifier(uint64(tag), 8)}}, body.record...)
	})
}

// descriptorLoop reads reserved:4 length:12 and the descriptors.
func descriptorLoop(name string, set descriptorSet) step {
	return layout{reserved(4), sized(12, descriptors(name, set))}.read
}

var language = code("language", 3)

// mpegDescriptors are those of ISO/IEC 13818-1 and 13818-6.
var mpegDescriptors = descriptorSet{
	0x02: define("video_stream", flag("multiple_frame_rate"), number("frame_rate_code", 4), flag("mpeg_1_only"), flag("constrained_parameter"), flag("still_picture"),
		when("mpeg_1_only", 0, id("profile_and_level", 8), number("chroma_format", 2), flag("frame_rate_extension"), reserved(5))),
	0x03: define("audio_stream", flag("free_format"), number("id", 1), number("layer", 2), flag("variable_rate"), reserved(3)),
	0x05: define("registration", code("format_identifier", 4)),
	0x06: define("data_stream_alignment", number("alignment_type", 8)),
	0x09: define("ca", id("ca_system_id", 16), reserved(3), id("ca_pid", 13)),
	0x0A: define("iso_639_language", loop("languages", language,
		oneOf("audio_type", 8, map[uint64]string{1: "clean effects", 2: "hearing impaired", 3: "visual impaired commentary"}))),
	0x0B: define("system_clock", flag("external_clock_reference"), reserved(1), number("accuracy_integer", 6), number("accuracy_exponent", 3), reserved(5)),
	0x0E: define("maximum_bitrate", reserved(2), scaled("maximum_bitrate", 22, 400)),
	0x0F: define("private_data_indicator", id("private_data_indicator", 32)),
	0x10: define("smoothing_buffer", reserved(2), scaled("leak_rate", 22, 400), reserved(2), number("size", 22)),
	0x11: define("std", reserved(7), flag("leak_valid")),
	0x13: define("carousel_identifier", id("carousel_id", 32), optional(number("format_id", 8))),
	0x14: define("association_tag", id("association_tag", 16), id("use", 16),
		sized(8, when("use", 0, optional(id("transaction_id", 32), id("timeout", 32))), raw("selector"))),
	0x15: define("deferred_association_tags", sized(8, loop("association_tags", id("", 16))), id("transport_stream_id", 16), id("program_number", 16)),
	0x17: define("npt_reference", flag("post_discontinuity"), number("content_id", 7), reserved(7), number("stc_reference", 33),
		reserved(31), number("npt_reference", 33), number("scale_numerator", 16), number("scale_denominator", 16)),
	0x18: define("npt_endpoint", reserved(15), number("start_npt", 33), reserved(31), number("stop_npt", 33)),
	0x19: define("stream_mode", number("stream_mode", 8), reserved(8)),
	0x1A: define("stream_event", id("event_id", 16), reserved(31), number("event_npt", 33), rawOrText("private_data", "private_text")),
	0x28: define("avc_video", number("profile_idc", 8), id("constraint_flags", 8), number("level_idc", 8),
		flag("still_present"), flag("24_hour_picture"), reserved(6)),
	0x38: define("hevc_video", number("profile_space", 2), flag("tier"), number("profile_idc", 5), id("profile_compatibility", 32),
		flag("progressive_source"), flag("interlaced_source"), flag("non_packed_constraint"), flag("frame_only_constraint"), reserved(44), number("level_idc", 8)),
}
