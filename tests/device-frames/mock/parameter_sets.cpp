#include "tests/device-frames/mock/parameter_sets.hpp"

#include <bit>
#include <initializer_list>

namespace faceveil::mock {
namespace {

class Units {
 public:
  Units& bits(int count, std::uint64_t value) {
    while (count-- > 0) bits_.push_back((value >> count & 1) != 0);
    return *this;
  }
  Units& flags(std::initializer_list<int> values) {
    for (const int value : values) bits(1, value);
    return *this;
  }
  // Exp-Golomb codes, unsigned and signed.
  Units& ue(std::initializer_list<int> values) {
    for (const unsigned value : values)
      bits(2 * static_cast<int>(std::bit_width(value + 1)) - 1, value + 1);
    return *this;
  }
  Units& se(std::initializer_list<int> values) {
    for (const int value : values) ue({value > 0 ? 2 * value - 1 : -2 * value});
    return *this;
  }

  void end_unit() {
    for (bits(1, 1); bits_.size() % 8 != 0;) bits(1, 0);
    bytes.insert(bytes.end(), {0, 0, 1});
    for (std::size_t at = 0; at < bits_.size(); at += 8) {
      std::uint8_t byte = 0;
      for (std::size_t i = 0; i < 8; ++i) byte = byte << 1 | (bits_[at + i] ? 1 : 0);
      if (byte <= 3 && bytes.end()[-1] == 0 && bytes.end()[-2] == 0) bytes.push_back(3);
      bytes.push_back(byte);
    }
    bits_.clear();
  }

  std::vector<std::uint8_t> bytes;

 private:
  std::vector<bool> bits_;
};

// Main 10, at level 6.2.
Units& profile_tier_level(Units& out) {
  return out.bits(8, 2).bits(32, 1U << 29).bits(48, 0).bits(8, 186);
}

}  // namespace

// Under the numbers 0 and 1, either of which a slice may name.
std::vector<std::uint8_t> h264_parameter_sets(const CUVIDPICPARAMS& picture) {
  const CUVIDH264PICPARAMS& p = picture.CodecSpecific.h264;
  Units out;
  out.bits(8, 0x67).bits(8, 100).bits(8, 0).bits(8, 52).ue({0, 1, 0, 0});
  out.flags({p.qpprime_y_zero_transform_bypass_flag, 0});
  out.ue({p.log2_max_frame_num_minus4, p.pic_order_cnt_type});
  if (p.pic_order_cnt_type == 0) out.ue({p.log2_max_pic_order_cnt_lsb_minus4});
  out.ue({p.num_ref_frames}).flags({0});
  out.ue({picture.PicWidthInMbs - 1, picture.FrameHeightInMbs / (2 - p.frame_mbs_only_flag) - 1});
  out.flags({p.frame_mbs_only_flag});
  if (p.frame_mbs_only_flag == 0) out.flags({p.MbaffFrameFlag});
  out.flags({p.direct_8x8_inference_flag, 0, 0}).end_unit();

  for (const int number : {0, 1}) {
    out.bits(8, 0x68).ue({number, 0}).flags({p.entropy_coding_mode_flag, p.pic_order_present_flag});
    out.ue({0, p.num_ref_idx_l0_active_minus1, p.num_ref_idx_l1_active_minus1});
    out.flags({p.weighted_pred_flag}).bits(2, p.weighted_bipred_idc);
    out.se({p.pic_init_qp_minus26, 0, p.chroma_qp_index_offset});
    out.flags({p.deblocking_filter_control_present_flag, p.constrained_intra_pred_flag,
               p.redundant_pic_cnt_present_flag, p.transform_8x8_mode_flag, 0});
    out.se({p.second_chroma_qp_index_offset}).end_unit();
  }
  return out.bytes;
}

std::vector<std::uint8_t> hevc_parameter_sets(const CUVIDHEVCPICPARAMS& p) {
  constexpr int kVideo = 32, kSequence = 33, kPicture = 34;
  Units out;
  const auto begin = [&](int type) -> Units& { return out.bits(16, type << 9 | 1); };
  profile_tier_level(begin(kVideo).bits(4, 0).bits(2, 3).bits(9, 0).flags({1}).bits(16, 0xFFFF));
  out.flags({1}).ue({15, 0, 0}).bits(6, 0).ue({0}).flags({0, 0}).end_unit();

  profile_tier_level(begin(kSequence).bits(7, 0).flags({1}));
  out.ue({0, 1, p.pic_width_in_luma_samples, p.pic_height_in_luma_samples}).flags({0});
  out.ue({p.bit_depth_luma_minus8, p.bit_depth_chroma_minus8, p.log2_max_pic_order_cnt_lsb_minus4});
  out.flags({1}).ue({15, 0, 0});
  out.ue({p.log2_min_luma_coding_block_size_minus3, p.log2_diff_max_min_luma_coding_block_size,
          p.log2_min_transform_block_size_minus2, p.log2_diff_max_min_transform_block_size,
          p.max_transform_hierarchy_depth_inter, p.max_transform_hierarchy_depth_intra});
  out.flags({0, p.amp_enabled_flag, p.sample_adaptive_offset_enabled_flag, 0}).ue({0});
  out.flags({0, p.sps_temporal_mvp_enabled_flag, p.strong_intra_smoothing_enabled_flag, 0, 0});
  out.end_unit();

  begin(kPicture).ue({0, 0});
  out.flags({p.dependent_slice_segments_enabled_flag, p.output_flag_present_flag});
  out.bits(3, p.num_extra_slice_header_bits);
  out.flags({p.sign_data_hiding_enabled_flag, p.cabac_init_present_flag});
  out.ue({p.num_ref_idx_l0_default_active_minus1, p.num_ref_idx_l1_default_active_minus1});
  out.se({p.init_qp_minus26});
  out.flags(
      {p.constrained_intra_pred_flag, p.transform_skip_enabled_flag, p.cu_qp_delta_enabled_flag});
  if (p.cu_qp_delta_enabled_flag != 0) out.ue({p.diff_cu_qp_delta_depth});
  out.se({p.pps_cb_qp_offset, p.pps_cr_qp_offset});
  out.flags({p.pps_slice_chroma_qp_offsets_present_flag, p.weighted_pred_flag,
             p.weighted_bipred_flag, p.transquant_bypass_enabled_flag, 0,
             p.entropy_coding_sync_enabled_flag, p.loop_filter_across_slices_enabled_flag, 1,
             p.deblocking_filter_override_enabled_flag, p.pps_deblocking_filter_disabled_flag});
  if (p.pps_deblocking_filter_disabled_flag == 0)
    out.se({p.pps_beta_offset_div2, p.pps_tc_offset_div2});
  out.flags({0, p.lists_modification_present_flag}).ue({p.log2_parallel_merge_level_minus2});
  out.flags({p.slice_segment_header_extension_present_flag, 0}).end_unit();
  return out.bytes;
}

}  // namespace faceveil::mock
