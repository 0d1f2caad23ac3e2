// Where a block meets the static logic. In a static core this is only wires.
//
// With Reconfigure, the block's outputs pass an isolation switch. Simulation then also stands in
// for the configuration port, by dynamic circuit switching: while the block is absent, random
// inputs overwrite its registers and memories, and random values take the place of its outputs.
module fitlet_socket #(
  parameter bit Reconfigure = 1'b0,
  parameter int InputBits   = 1,
  parameter int OutputBits  = 1
) (
  input  logic                  clk_i,
  input  logic                  start_i,      // the block is present from here on,
  input  logic                  connected_i,  // and connected from the next cycle

  input  logic [InputBits-1:0]  static_i,
  output logic [InputBits-1:0]  block_o,
  input  logic [OutputBits-1:0] block_i,
  output logic [OutputBits-1:0] static_o
);
  if (Reconfigure) begin : g_switched
    logic [OutputBits-1:0] driven;

`ifdef SYNTHESIS
    assign block_o = static_i;
    assign driven  = block_i;
`else
    localparam int Words = (InputBits + OutputBits + 31) / 32;
    logic [32*Words-1:0] garbage_q;

    always_ff @(posedge clk_i) begin
      for (int word = 0; word < Words; word++) garbage_q[32*word+:32] <= $urandom;
    end
    assign block_o = start_i || connected_i ? static_i : InputBits'(garbage_q >> OutputBits);
    assign driven  = start_i || connected_i ? block_i : OutputBits'(garbage_q);
`endif

    fitlet_isolation #(.Width(OutputBits)) u_isolation (.connected_i, .block_i(driven), .static_o);
  end else begin : g_wired
    logic unused;
    assign unused   = ^{clk_i, start_i, connected_i};
    assign block_o  = static_i;
    assign static_o = block_i;
  end
endmodule
