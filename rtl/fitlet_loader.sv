// Takes the training set from a stream: for each row its label, 1 for +1 and 0 for -1, and then its
// features, unless those lie in external memory. It packs Lanes features into a word, the first
// lowest, and pads each row with zeros to a whole number of words, and to at least two.
//
// It first works out the sizes, by counting. If they are beyond the core it takes nothing.
module fitlet_loader #(
  parameter  int Lanes       = 6,
  parameter  int InputBits   = 19,
  parameter  int MaxRows     = 1024,
  parameter  int MaxFeatures = 132,
  parameter  int MaxWords    = 8192,
  parameter  int ChunkBits   = 5,
  parameter  int AddrBits    = 16,
  parameter  bit External    = 1'b0,
  localparam int RowBits     = $clog2(MaxRows),
  localparam int FeatureBits = $clog2(MaxFeatures + 1),
  localparam int WordBits    = Lanes * InputBits
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   start_i,
  input  logic [RowBits:0]       rows_i,
  input  logic [FeatureBits-1:0] features_i,
  output logic                   busy_o,
  // With the last cycle of busy_o: the sizes fit, each value was in range, and both labels occur.
  output logic                   accepted_o,
  output logic                   refused_o,

  output logic [RowBits-1:0]     last_row_o,
  output logic [ChunkBits-1:0]   last_chunk_o,
  output logic [ChunkBits:0]     chunks_o,
  output logic [AddrBits-1:0]    words_o,

  input  logic                   valid_i,
  output logic                   ready_o,
  input  logic [31:0]            data_i,

  output logic                   label_write_o,
  output logic [RowBits-1:0]     row_o,
  output logic                   word_write_o,
  output logic [AddrBits-1:0]    address_o,
  output logic [WordBits-1:0]    word_o
);
  localparam int LaneBits    = $clog2(Lanes + 1);
  localparam int CoveredBits = $clog2(MaxFeatures + 2 * Lanes + 1);

  typedef enum logic [2:0] {Idle, Measure, Label, Features, Finish} state_e;

  state_e                 state_q;
  logic [CoveredBits-1:0] covered_q;
  logic [FeatureBits-1:0] taken_q;
  logic [LaneBits-1:0]    lane_q;
  logic [ChunkBits-1:0]   chunk_q;
  logic [1:0]             labels_seen_q;
  logic                   out_of_range_q;
  logic sizes_fit, measured, padding, shifts, word_ends, row_ends;

  assign sizes_fit = rows_i != '0 && 32'(rows_i) - 1 < MaxRows
                     && features_i != '0 && 32'(features_i) - 1 < MaxFeatures;
  assign measured  = covered_q >= CoveredBits'(features_i) && |chunks_o[ChunkBits:1];
  assign padding   = taken_q == features_i;
  assign shifts    = state_q == Features && (padding || valid_i);
  assign word_ends = shifts && lane_q == LaneBits'(Lanes - 1);
  assign row_ends  = External ? label_write_o : word_ends && chunk_q == last_chunk_o;

  assign busy_o        = state_q != Idle;
  assign accepted_o    = state_q == Finish && &labels_seen_q && !out_of_range_q;
  assign refused_o     = state_q == Finish && !accepted_o;
  assign ready_o       = state_q == Label || (state_q == Features && !padding);
  assign label_write_o = state_q == Label && valid_i;

  always_ff @(posedge clk_i) begin
    if (rst_i) state_q <= Idle;
    else if (start_i) state_q <= sizes_fit ? Measure : Finish;
    else if (state_q == Measure && measured) state_q <= 32'(words_o) <= MaxWords ? Label : Finish;
    else if (row_ends) state_q <= row_o == last_row_o ? Finish : Label;
    else if (label_write_o) state_q <= Features;
    else if (state_q == Finish) state_q <= Idle;

    last_row_o <= RowBits'(rows_i - 1'b1);
    if (start_i) begin
      {covered_q, chunks_o, words_o} <= '0;
    end else if (state_q == Measure && !measured) begin
      covered_q    <= covered_q + CoveredBits'(Lanes);
      last_chunk_o <= ChunkBits'(chunks_o);
      chunks_o     <= chunks_o + 1'b1;
      words_o      <= words_o + AddrBits'(rows_i);
    end

    if (start_i) begin
      {labels_seen_q, out_of_range_q} <= '0;
    end else if (valid_i && ready_o) begin
      if (label_write_o) labels_seen_q <= labels_seen_q | {data_i[0], !data_i[0]};
      if ((label_write_o ? data_i >> 1 : data_i >> InputBits) != '0) out_of_range_q <= 1'b1;
    end

    if (start_i) row_o <= '0;
    else if (row_ends) row_o <= row_o + 1'b1;
    if (label_write_o) taken_q <= '0;
    else if (shifts && !padding) taken_q <= taken_q + 1'b1;
    if (label_write_o || word_ends) lane_q <= '0;
    else if (shifts) lane_q <= lane_q + 1'b1;
    if (label_write_o) chunk_q <= '0;
    else if (word_ends) chunk_q <= chunk_q + 1'b1;

    if (shifts) word_o <= WordBits'({padding ? '0 : data_i[InputBits-1:0], word_o} >> InputBits);
    word_write_o <= word_ends;
    if (start_i) address_o <= '0;
    else if (word_write_o) address_o <= address_o + 1'b1;
  end
endmodule
