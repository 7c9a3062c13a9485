package box

import "testing"

func TestShardsAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string]Shards{
		"0-127": {0, 128}, "0 - 255": AllShards, "7": {7, 8}, "None": {}, "80-FF": {128, 256}, "00-3f": {0, 64}, "0x10-0x19": {16, 26}, "010-020": {10, 21},
	} {
		var got Shards
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-", "5-", "-5", "9-8", "0-256", "1-2-3", "all", "0..127"} {
		if new(Shards).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func FuzzShards(f *testing.F) {
	f.Add("0-127")
	f.Add("0x80-ff")
	f.Fuzz(func(t *testing.T, text string) {
		var shards, again Shards
		if shards.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(shards.String())); err != nil || again != shards || shards.Len() < 0 || shards.End > ShardCount {
			t.Errorf("%q gives %v, which reads back as %v, %v", text, shards, again, err)
		}
	})
}
