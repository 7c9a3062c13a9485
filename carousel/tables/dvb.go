package tables

var (
	transportStreamID = id("transport_stream_id", 16)
	originalNetworkID = id("original_network_id", 16)
	serviceID         = id("service_id", 16)
	componentTag      = id("component_tag", 8)
	oui               = id("oui", 24)

	serviceType = oneOf("service_type", 8, map[uint64]string{
		0x01: "television", 0x02: "radio", 0x03: "teletext", 0x0A: "advanced codec radio", 0x0C: "data broadcast",
		0x10: "MHP", 0x11: "MPEG-2 HD television", 0x16: "H.264 SD television", 0x19: "H.264 HD television", 0x1F: "HEVC television",
	})
	dataBroadcastID = oneOf("data_broadcast_id", 16, map[uint64]string{
		0x0005: "multiprotocol encapsulation", 0x0006: "data carousel", 0x0007: "object carousel", 0x000A: "system software update",
		0x00F0: "MHP object carousel", 0x0106: "MHEG-5", 0x0123: "HbbTV carousel",
	})
	innerFEC = oneOf("fec_inner", 4, map[uint64]string{1: "1/2", 2: "2/3", 3: "3/4", 4: "5/6", 5: "7/8", 6: "8/9", 7: "3/5", 8: "4/5", 9: "9/10", 15: "none"})

	codeRates     = map[uint64]string{0: "1/2", 1: "2/3", 2: "3/4", 3: "5/6", 4: "7/8"}
	bandwidths    = map[uint64]string{0: "8 MHz", 1: "7 MHz", 2: "6 MHz", 3: "5 MHz", 4: "10 MHz", 5: "1.712 MHz"}
	teletextPages = loop("pages", language,
		oneOf("teletext_type", 5, map[uint64]string{1: "initial page", 2: "subtitles", 3: "information", 4: "schedule", 5: "subtitles for the hearing impaired"}),
		number("magazine", 3), id("page", 8))
	ac3Flags  = layout{flag("has_component_type"), flag("has_bsid"), flag("has_mainid"), flag("has_asvc")}.read
	ac3Fields = layout{
		when("has_component_type", 1, id("component_type", 8)), when("has_bsid", 1, number("bsid", 8)),
		when("has_mainid", 1, number("mainid", 8)), when("has_asvc", 1, id("asvc", 8)),
	}.read
)

// dvbDescriptors adds those of EN 300 468 and TS 102 006, and ISDB-Tb's for data and delivery.
var dvbDescriptors = mpegDescriptors.with(descriptorSet{
	0x40: define("network_name", text("network_name")),
	0x41: define("service_list", loop("services", serviceID, serviceType)),
	0x42: define("stuffing"),
	0x43: define("satellite_delivery_system", bcd("frequency_hz", 32, 10_000), bcd("orbital_position_tenths", 16, 1), flag("east"),
		oneOf("polarization", 2, map[uint64]string{0: "horizontal", 1: "vertical", 2: "left", 3: "right"}), number("roll_off", 2),
		oneOf("modulation_system", 1, map[uint64]string{0: "DVB-S", 1: "DVB-S2"}),
		oneOf("modulation_type", 2, map[uint64]string{1: "QPSK", 2: "8PSK", 3: "16-QAM"}), bcd("symbol_rate", 28, 100), innerFEC),
	0x44: define("cable_delivery_system", bcd("frequency_hz", 32, 100), reserved(12), number("fec_outer", 4),
		oneOf("modulation", 8, map[uint64]string{1: "16-QAM", 2: "32-QAM", 3: "64-QAM", 4: "128-QAM", 5: "256-QAM"}), bcd("symbol_rate", 28, 100), innerFEC),
	0x45: define("vbi_data", loop("services", id("data_service_id", 8), sized(8, raw("lines")))),
	0x46: define("vbi_teletext", teletextPages),
	0x47: define("bouquet_name", text("bouquet_name")),
	0x48: define("service", serviceType, sized(8, text("provider_name")), sized(8, text("service_name"))),
	0x49: define("country_availability", flag("available"), reserved(7), loop("countries", code("", 3))),
	0x4A: define("linkage", transportStreamID, originalNetworkID, serviceID,
		oneOf("linkage_type", 8, map[uint64]string{
			1: "information", 2: "EPG", 4: "complete SI", 5: "replacement", 6: "data broadcast", 9: "system software update", 0x0A: "SSU table",
		}),
		when("linkage_type", 9, sized(8, loop("makers", oui, sized(8, raw("selector"))))),
		when("linkage_type", 0x0A, oneOf("table_type", 8, map[uint64]string{1: "NIT", 2: "BAT"}))),
	0x4D: define("short_event", language, sized(8, text("event_name")), sized(8, text("text"))),
	0x4E: define("extended_event", number("number", 4), number("last_number", 4), language,
		sized(8, loop("items", sized(8, text("description")), sized(8, text("item")))), sized(8, text("text"))),
	0x50: define("component", number("stream_content_ext", 4), number("stream_content", 4), id("component_type", 8), componentTag, language, text("text")),
	0x52: define("stream_identifier", componentTag),
	0x53: define("ca_identifier", loop("ca_system_ids", id("", 16))),
	0x54: define("content", loop("genres", number("level_1", 4), number("level_2", 4), id("user_byte", 8))),
	0x55: define("parental_rating", loop("ratings", code("country", 3), number("rating", 8))),
	0x56: define("teletext", teletextPages),
	0x58: define("local_time_offset", loop("regions", code("country", 3), number("region", 6), reserved(1), flag("negative"),
		seconds("offset_seconds", 16), dateTime("time_of_change"), seconds("next_offset_seconds", 16))),
	0x59: define("subtitling", loop("subtitles", language, id("subtitling_type", 8), number("composition_page_id", 16), number("ancillary_page_id", 16))),
	0x5A: define("terrestrial_delivery_system", scaled("frequency_hz", 32, 10), oneOf("bandwidth", 3, bandwidths),
		flag("high_priority"), flag("no_time_slicing"), flag("no_mpe_fec"), reserved(2),
		oneOf("constellation", 2, map[uint64]string{0: "QPSK", 1: "16-QAM", 2: "64-QAM"}), number("hierarchy", 3),
		oneOf("code_rate_hp", 3, codeRates), oneOf("code_rate_lp", 3, codeRates),
		oneOf("guard_interval", 2, map[uint64]string{0: "1/32", 1: "1/16", 2: "1/8", 3: "1/4"}),
		oneOf("transmission_mode", 2, map[uint64]string{0: "2k", 1: "8k", 2: "4k"}), flag("other_frequency"), reserved(32)),
	0x5B: define("multilingual_network_name", loop("names", language, sized(8, text("network_name")))),
	0x5D: define("multilingual_service_name", loop("names", language, sized(8, text("provider_name")), sized(8, text("service_name")))),
	0x5F: define("private_data_specifier", id("private_data_specifier", 32)),
	0x62: define("frequency_list", reserved(6), number("coding_type", 2), when("coding_type", 1, loop("frequencies_hz", bcd("", 32, 10_000))),
		when("coding_type", 2, loop("frequencies_hz", bcd("", 32, 100))), when("coding_type", 3, loop("frequencies_hz", scaled("", 32, 10)))),
	0x64: define("data_broadcast", dataBroadcastID, componentTag, sized(8, raw("selector")), language, sized(8, text("text"))),
	0x65: define("scrambling", id("scrambling_mode", 8)),
	0x66: define("data_broadcast_id", dataBroadcastID,
		when("data_broadcast_id", 0x000A, optional(sized(8, loop("makers", oui, reserved(4), number("update_type", 4),
			reserved(2), flag("update_versioning"), number("update_version", 5), sized(8, raw("selector")))))), raw("selector")),
	0x69: define("pdc", reserved(4), number("day", 5), number("month", 4), number("hour", 5), number("minute", 6)),
	0x6A: define("ac3", ac3Flags, reserved(4), ac3Fields),
	0x6F: define("application_signalling", loop("aits", reserved(1), applicationType, reserved(3), number("ait_version", 5))),
	0x73: define("default_authority", utf8("authority")),
	0x7A: define("enhanced_ac3", ac3Flags, flag("mix_info_exists"), id("substream_flags", 3), ac3Fields),
	0x7C: define("aac", id("profile_and_level", 8), optional(flag("has_aac_type"), flag("saoc_de"), reserved(6), when("has_aac_type", 1, id("aac_type", 8)))),
	0x7F: define("extension", oneOf("tag_extension", 8, map[uint64]string{4: "T2 delivery system", 6: "supplementary audio", 0x13: "URI linkage", 0x15: "AC-4"}),
		when("tag_extension", 4, number("plp_id", 8), id("t2_system_id", 16), optional(number("siso_miso", 2), oneOf("bandwidth", 4, bandwidths),
			reserved(2), number("guard_interval", 3), number("transmission_mode", 3), flag("other_frequency"), flag("tfs"),
			when("tfs", 0, loop("cells", id("cell_id", 16), scaled("frequency_hz", 32, 10), sized(8, raw("subcells")))))),
		when("tag_extension", 6, flag("complete_mix"), number("editorial_classification", 5), reserved(1), flag("has_language"), when("has_language", 1, language)),
		when("tag_extension", 0x13, id("uri_linkage_type", 8), sized(8, utf8("uri")))),
	0xFA: define("isdb_terrestrial_delivery_system", id("area_code", 12), number("guard_interval", 2), number("transmission_mode", 2),
		loop("frequencies_hz", numeric("", 16, func(sevenths uint64) Value { return decimal(sevenths * 1e6 / 7) }))),
	0xFD: define("data_component", id("data_component_id", 16)),
})
