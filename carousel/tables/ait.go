package tables

import (
	"fmt"

	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
)

var (
	applicationType = named("application_type", 15, func(n uint64) string { return label.Platform(uint16(n)) })
	applicationID   = layout{id("organization_id", 32), id("application_id", 16)}.read
	controlCode     = named("control_code", 8, func(n uint64) string { return tsmux.Control(n).String() })

	parameters    = loop("parameters", sized(8, utf8("")))
	classLocation = layout{sized(8, utf8("base_directory")), sized(8, utf8("classpath_extension")), utf8("initial_class")}.read
)

// aitDescriptors are those of TS 102 809, clause 5.3, and of MHP.
var aitDescriptors = descriptorSet{
	tsmux.TagApplication: define("application",
		sized(8, loop("profiles", id("application_profile", 16),
			numeric("version", 24, func(v uint64) Value { return word(fmt.Sprintf("%d.%d.%d", v>>16, v>>8&0xFF, v&0xFF)) }))),
		flag("service_bound"), oneOf("visibility", 2, map[uint64]string{0: "hidden", 1: "visible to applications", 3: "visible"}), reserved(5),
		number("application_priority", 8), loop("transport_protocol_labels", number("", 8))),
	tsmux.TagApplicationName: define("application_name", loop("names", language, sized(8, text("application_name")))),
	tsmux.TagTransportProtocol: define("transport_protocol",
		oneOf("protocol_id", 16, map[uint64]string{1: "object carousel", 2: "IP over MPE", 3: "HTTP"}), number("transport_protocol_label", 8),
		when("protocol_id", 1, flag("remote_connection"), reserved(7),
			when("remote_connection", 1, originalNetworkID, transportStreamID, serviceID), componentTag),
		when("protocol_id", 3, loop("urls", sized(8, utf8("base")), counted("extensions", 8, sized(8, utf8("")))))),
	tsmux.TagDVBJApplication: define("dvb_j_application", parameters),
	tsmux.TagDVBJLocation:    define("dvb_j_application_location", classLocation),
	0x05:                     define("external_application_authorization", loop("applications", applicationID, number("application_priority", 8))),
	0x06: define("application_recording", flag("scheduled_recording"), flag("trick_mode_aware"), flag("time_shift"), flag("dynamic"),
		flag("av_synced"), flag("initiating_replay"), reserved(2),
		counted("labels", 8, sized(8, utf8("label")), number("storage_properties", 2), reserved(6)),
		sized(8, loop("component_tags", id("", 8))), sized(8, raw("private_data"))),
	0x0B: define("application_icons", sized(8, utf8("icon_locator")), id("icon_flags", 16)),
	0x0C: define("prefetch", number("transport_protocol_label", 8), loop("modules", sized(8, utf8("label")), number("prefetch_priority", 8))),
	0x0D: define("dii_location", number("transport_protocol_label", 8), loop("diis", reserved(1), id("dii_identification", 15), id("association_tag", 16))),
	0x10: define("application_storage", number("storage_property", 8), flag("not_launchable_from_broadcast"), flag("launchable_completely_from_cache"),
		flag("is_launchable_with_older_version"), reserved(6), number("version", 31), number("priority", 8)),
	0x14: define("graphics_constraints", reserved(5), flag("can_run_without_visible_ui"), flag("handles_configuration_changed"),
		flag("handles_externally_controlled_video"), loop("graphics_configurations", number("", 8))),
	tsmux.TagSimpleLocation: define("simple_application_location", utf8("initial_path")),
	0x16:                    define("application_usage", oneOf("usage_type", 8, map[uint64]string{1: "digital text"})),
	0x17:                    define("simple_application_boundary", counted("boundary_extensions", 8, sized(8, utf8("")))),
	0x55:                    dvbDescriptors[0x55],
	0x5F:                    dvbDescriptors[0x5F],
}

// Ginga gives two tags another meaning.
var gingaDescriptors = aitDescriptors.with(descriptorSet{
	tsmux.TagNCLApplication: define("ginga_ncl_application", parameters),
	tsmux.TagNCLLocation:    define("ginga_ncl_application_location", classLocation),
})

func applications(set descriptorSet) step {
	return layout{
		descriptorLoop("descriptors", set),
		reserved(4), sized(12, loop("applications", applicationID, controlCode, descriptorLoop("descriptors", set))),
	}.read
}

var aitForm = define("AIT", flag("test_application"), applicationType, versioning, func(d *decoder) {
	if d.numbers["application_type"] == tsmux.AppTypeGingaNCL {
		applications(gingaDescriptors)(d)
	} else {
		applications(aitDescriptors)(d)
	}
})
