// The L1 distance from a stored pivot row to each row that streams past, Lanes features a cycle.
//
// Numbers: inputs are unsigned, and SumBits holds a whole row's sum.
// Timing:  the ports belong to successive cycles, as their comments say. distance_o is there
//          1 + $clog2(Groups) cycles after last_i, and stays as long as a row takes.
module fitlet_distance #(
  parameter  int Lanes      = 6,
  parameter  int GroupLanes = 3,
  parameter  int InputBits  = 19,
  parameter  int ChunkBits  = 5,
  parameter  int SumBits    = 27,
  localparam int WordBits   = Lanes * InputBits
) (
  input  logic                 clk_i,
  input  logic                 clear_i,

  // Cycle 0: which word of a row this is, and whether it belongs to the pivot.
  input  logic [ChunkBits-1:0] chunk_i,
  input  logic                 pivot_write_i,
  input  logic [WordBits-1:0]  pivot_word_i,
  // Cycle 1: the row's word.
  input  logic [WordBits-1:0]  word_i,
  // Cycle 2: whether there was one, and whether it ended its row.
  input  logic                 valid_i,
  input  logic                 last_i,

  output logic [SumBits-1:0]   distance_o
);
  localparam int Groups = (Lanes + GroupLanes - 1) / GroupLanes;
  localparam int Leaves = 1 << $clog2(Groups);

  logic [WordBits-1:0] pivot;

  if (Lanes <= 16) begin : g_block_pivot
    fitlet_ram #(.Width(WordBits), .Depth(1 << ChunkBits)) u_pivot (
      .clk_i, .write_i(pivot_write_i), .write_address_i(chunk_i), .write_data_i(pivot_word_i),
      .read_address_i(chunk_i), .read_data_o(pivot)
    );
  end else begin : g_small_pivot
    // So wide and shallow a memory would waste the blocks that the rows need.
    logic [WordBits-1:0] words[1 << ChunkBits];
    always_ff @(posedge clk_i) begin
      if (pivot_write_i) words[chunk_i] <= pivot_word_i;
      pivot <= words[chunk_i];
    end
  end

  // An adder tree as a heap: node n is the sum of nodes 2n and 2n + 1.
  wire [SumBits-1:0] node[1:2*Leaves-1];

  for (genvar group = 0; group < Groups; group++) begin : g_group
    localparam int First = group * GroupLanes;
    localparam int Count = Lanes - First < GroupLanes ? Lanes - First : GroupLanes;

    logic [Count*InputBits-1:0] difference_q;
    logic [Count-1:0]           negative_q;
    logic [SumBits-1:0]         sum_d, sum_q, total_q;
    logic [SumBits-1:0]         flipped;

    // |d| is (d ^ sign) + sign. Each lane adds it on one carry chain, with the sign as the carry in,
    // so that no absolute value is ever formed: {s, c} - {~x, 1} is 2 (s + x) + c + 1.
    always_comb begin
      sum_d = sum_q;
      for (int lane = 0; lane < Count; lane++) begin
        flipped = '0;
        flipped[InputBits-1:0] = difference_q[lane*InputBits+:InputBits]
                                 ^ {InputBits{negative_q[lane]}};
        sum_d = SumBits'(({sum_d, negative_q[lane]} - {~flipped, 1'b1}) >> 1);
      end
    end

    always_ff @(posedge clk_i) begin
      for (int lane = 0; lane < Count; lane++) begin
        {negative_q[lane], difference_q[lane*InputBits+:InputBits]} <=
            {1'b0, word_i[(First+lane)*InputBits+:InputBits]}
            - {1'b0, pivot[(First+lane)*InputBits+:InputBits]};
      end
      if (clear_i || last_i) sum_q <= '0;
      else if (valid_i) sum_q <= sum_d;
      if (last_i) total_q <= sum_d;
    end
    assign node[Leaves+group] = total_q;
  end

  for (genvar leaf = Groups; leaf < Leaves; leaf++) begin : g_empty
    assign node[Leaves+leaf] = '0;
  end

  for (genvar n = 1; n < Leaves; n++) begin : g_tree
    logic [SumBits-1:0] sum_q;
    always_ff @(posedge clk_i) sum_q <= node[2*n] + node[2*n+1];
    assign node[n] = sum_q;
  end

  assign distance_o = node[1];
endmodule
