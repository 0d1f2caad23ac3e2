// The kernel block: K(up, i) and K(low, i) for each row i that streams past.
//
// Handshake: after start_i come the words of row `up`, of row `low`, and then of every row, at most
//            one a cycle. Nothing can hold them up. A row has at least two words, since its two
//            distances share one exponential.
// Output:    valid_o marks K(up, i), and K(low, i) follows in the next cycle.
// Latency:   FracBits + 10 + TreeLevels cycles from a row's last word to valid_o.
// State:     none that matters survives start_i.
module fitlet_kernel #(
  parameter  int Lanes         = 6,
  parameter  int InputBits     = 19,
  parameter  int InputFracBits = 18,
  parameter  int FracBits      = 18,
  parameter  int MaxFeatures   = 132,
  parameter  int ChunkBits     = 5,
  localparam int WordBits      = Lanes * InputBits
) (
  input  logic                 clk_i,
  input  logic                 start_i,
  input  logic [ChunkBits-1:0] last_chunk_i,
  input  logic [4:0]           gamma_log2_i,

  input  logic                 word_valid_i,
  input  logic [WordBits-1:0]  word_i,

  output logic                 valid_o,
  output logic [FracBits:0]    kernel_o
);
  // The lanes that add into one sum within a cycle.
  localparam int GroupLanes = 3;
  localparam int TreeLevels = $clog2((Lanes + GroupLanes - 1) / GroupLanes);
  localparam int SumBits    = InputBits + $clog2(MaxFeatures);
  localparam int Latency    = FracBits + 10 + TreeLevels;

  logic [ChunkBits-1:0] chunk_q;
  logic [2:0]           role_q;  // one-hot: a row is `up`, `low`, or any other
  logic [WordBits-1:0]  word_q;
  logic [1:0]           valid_q;
  logic [Latency-1:0]   last_q;
  logic                 row_ends;

  assign row_ends = word_valid_i && chunk_q == last_chunk_i;

  always_ff @(posedge clk_i) begin
    word_q <= word_i;
    if (start_i || row_ends) chunk_q <= '0;
    else if (word_valid_i) chunk_q <= chunk_q + 1'b1;

    if (start_i) begin
      role_q  <= 3'b001;
      valid_q <= '0;
      last_q  <= '0;
    end else begin
      if (row_ends) role_q <= {|role_q[2:1], role_q[0], 1'b0};
      valid_q <= {valid_q[0], word_valid_i && role_q[2]};
      last_q  <= {last_q[Latency-2:0], row_ends && role_q[2]};
    end
  end

  logic [2*SumBits-1:0] distances;
  logic [SumBits-1:0]   distance_q;

  for (genvar pivot = 0; pivot < 2; pivot++) begin : g_pivot
    fitlet_distance #(
      .Lanes(Lanes), .GroupLanes(GroupLanes), .InputBits(InputBits), .ChunkBits(ChunkBits),
      .SumBits(SumBits)
    ) u_distance (
      .clk_i, .clear_i(start_i), .chunk_i(chunk_q), .pivot_write_i(word_valid_i && role_q[pivot]),
      .pivot_word_i(word_i), .word_i(word_q), .valid_i(valid_q[1]), .last_i(last_q[1]),
      .distance_o(distances[pivot*SumBits+:SumBits])
    );
  end

  always_ff @(posedge clk_i) begin
    distance_q <= last_q[2+TreeLevels] ? distances[0+:SumBits] : distances[SumBits+:SumBits];
  end

  fitlet_exp2 #(.DistanceBits(SumBits), .InputFracBits(InputFracBits), .FracBits(FracBits)) u_exp2 (
    .clk_i, .gamma_log2_i, .distance_i(distance_q), .kernel_o
  );
  assign valid_o = last_q[Latency-1];
endmodule
