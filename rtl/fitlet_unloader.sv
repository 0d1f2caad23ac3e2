// Streams the result: for each row its alpha, and then its F with the sign extended.
//
// Handshake: data moves when valid and ready are both high, and holds until then. alpha_i and f_i
//            follow row_o by a cycle; row_o is 0 while idle.
module fitlet_unloader #(
  parameter int AlphaBits = 23,
  parameter int FBits     = 28,
  parameter int RowBits   = 10
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  logic                    start_i,
  input  logic [RowBits-1:0]      last_row_i,
  output logic                    busy_o,

  output logic [RowBits-1:0]      row_o,
  input  logic [AlphaBits-1:0]    alpha_i,
  input  logic signed [FBits-1:0] f_i,

  output logic                    valid_o,
  input  logic                    ready_i,
  output logic [31:0]             data_o,
  output logic                    last_o
);
  logic [2:0] phase_q;  // one-hot: reading, offering alpha, offering F

  assign busy_o  = |phase_q;
  assign valid_o = |phase_q[2:1];
  assign last_o  = phase_q[2] && row_o == last_row_i;
  assign data_o  = phase_q[2] ? 32'(f_i) : 32'(alpha_i);

  always_ff @(posedge clk_i) begin
    if (rst_i || (last_o && ready_i)) begin
      {phase_q, row_o} <= '0;
    end else if (start_i) begin
      phase_q <= 3'b001;
    end else if (phase_q[0] || ready_i) begin
      phase_q <= {phase_q[1:0], phase_q[2]};
      if (phase_q[2]) row_o <= row_o + 1'b1;
    end
  end
endmodule
