// The AXI4-Lite registers; driver/fitlet_svm_driver.h has the map.
//
// A write is answered with SLVERR, and does nothing, if the core is busy, if it is not of a whole
// word, or if its register cannot be written. A write without any strobe, which a bridge from a wider
// bus makes beside the real one, is answered with OKAY. A value too wide for its register is
// remembered as such, and makes the command that would use it a bad configuration.
module fitlet_registers #(
  parameter int          RowBits     = 10,
  parameter int          FeatureBits = 8,
  parameter int          AlphaBits   = 23,
  parameter int          FBits       = 28,
  parameter bit          External    = 1'b0,
  // What the read-only registers say of this core.
  parameter logic [31:0] Format      = '0,
  parameter logic [31:0] Build       = '0,
  parameter logic [31:0] MaxRows     = '0,
  parameter logic [31:0] MaxWords    = '0
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  input  logic                    awvalid_i,
  input  logic [3:0]              awregister_i,
  input  logic                    wvalid_i,
  output logic                    wready_o,  // for the address too
  input  logic [31:0]             wdata_i,
  input  logic [3:0]              wstrb_i,
  output logic                    bvalid_o,
  input  logic                    bready_i,
  output logic                    berror_o,
  input  logic                    arvalid_i,
  input  logic [3:0]              arregister_i,
  output logic                    rvalid_o,  // an address is taken whenever this is low
  input  logic                    rready_i,
  output logic [31:0]             rdata_o,

  output logic                    load_o,
  output logic                    train_o,
  output logic                    read_o,
  output logic [RowBits:0]        rows_o,
  output logic [FeatureBits-1:0]  features_o,
  output logic [AlphaBits-1:0]    c_o,
  output logic signed [4:0]       gamma_log2_o,
  output logic [FBits-2:0]        epsilon_o,
  output logic [31:0]             limit_o,
  output logic [31:0]             base_o,

  input  logic                    busy_i,
  input  logic                    load_accepted_i,
  input  logic                    load_refused_i,
  input  logic [4:0]              outcome_i,  // bus error, overflow, stalled, limit, converged
  input  logic [31:0]             iterations_i,
  input  logic signed [FBits-1:0] bias_i
);
  localparam logic [3:0] Command = 0, Status = 1, Rows = 2, Features = 3, C = 4, GammaLog2 = 5,
                         Epsilon = 6, Limit = 7, Base = 8, Iterations = 9, Bias = 10,
                         FormatWord = 12, BuildWord = 13, MaxRowsWord = 14, MaxWordsWord = 15;
  localparam logic [1:0] Load = 1, Train = 2, Read = 3;

  logic        write, narrow, zero, command, can_load, can_train, loaded_q, trained_q, bad_q;
  logic        bad_rows_q, bad_features_q, bad_c_q, bad_gamma_q, bad_epsilon_q, bad_base_q;
  logic [1:0]  code;
  logic [19:0] page_q;
  logic [31:0] status;

  assign write     = wready_o && !busy_i && &wstrb_i && awregister_i != Status && awregister_i <= Base;
  assign narrow    = wdata_i[31:2] == '0;
  assign zero      = narrow && wdata_i[1:0] == '0;
  assign code      = narrow ? wdata_i[1:0] : '0;
  assign command   = write && awregister_i == Command;
  assign can_load  = !bad_rows_q && !bad_features_q;
  assign can_train = loaded_q && !bad_c_q && !bad_gamma_q && !bad_epsilon_q && !bad_base_q;
  assign base_o    = External ? {page_q, 12'd0} : '0;
  assign status    = {24'd0, trained_q && !busy_i ? outcome_i : 5'd0, bad_q, loaded_q, busy_i};

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {wready_o, bvalid_o, rvalid_o, load_o, train_o, read_o, loaded_q, trained_q, bad_q} <= '0;
      {rows_o, features_o, c_o, gamma_log2_o, epsilon_o, page_q, bad_gamma_q, bad_base_q} <= '0;
      {bad_rows_q, bad_features_q, bad_c_q, bad_epsilon_q, limit_o} <= '1;
    end else begin
      wready_o <= awvalid_i && wvalid_i && !wready_o && !bvalid_o;
      bvalid_o <= wready_o || (bvalid_o && !bready_i);
      rvalid_o <= rvalid_o ? !rready_i : arvalid_i;

      load_o  <= command && code == Load && can_load;
      train_o <= command && code == Train && can_train;
      read_o  <= command && code == Read && trained_q;
      if (load_accepted_i) loaded_q <= 1'b1;
      if (load_refused_i) bad_q <= 1'b1;

      if (write) begin
        case (awregister_i)
          Command: begin
            case (code)
              Load:    {bad_q, loaded_q, trained_q} <= {!can_load, 2'b00};
              Train:   {bad_q, trained_q} <= {!can_train, can_train};
              Read:    bad_q <= !trained_q;
              default: bad_q <= 1'b1;
            endcase
          end
          Rows: begin
            {bad_rows_q, rows_o} <= {(wdata_i >> (RowBits + 1)) != '0, wdata_i[RowBits:0]};
            {loaded_q, trained_q} <= '0;
          end
          Features: begin
            {bad_features_q, features_o} <= {(wdata_i >> FeatureBits) != '0, FeatureBits'(wdata_i)};
            {loaded_q, trained_q} <= '0;
          end
          C: {bad_c_q, c_o} <= {zero || (wdata_i >> AlphaBits) != '0, AlphaBits'(wdata_i)};
          GammaLog2: {bad_gamma_q, gamma_log2_o} <= {wdata_i[31:4] != {28{wdata_i[4]}}, wdata_i[4:0]};
          Epsilon: begin
            {bad_epsilon_q, epsilon_o} <= {zero || (wdata_i >> (FBits - 1)) != '0, wdata_i[FBits-2:0]};
          end
          Limit:   limit_o <= wdata_i;
          default: {bad_base_q, page_q} <= {External && wdata_i[11:0] != '0, wdata_i[31:12]};
        endcase
      end
    end

    if (wready_o) berror_o <= !write && wstrb_i != '0;

    if (!rvalid_o) begin
      case (arregister_i)
        Status:       rdata_o <= status;
        Rows:         rdata_o <= 32'(rows_o);
        Features:     rdata_o <= 32'(features_o);
        C:            rdata_o <= 32'(c_o);
        GammaLog2:    rdata_o <= 32'(gamma_log2_o);
        Epsilon:      rdata_o <= 32'(epsilon_o);
        Limit:        rdata_o <= limit_o;
        Base:         rdata_o <= base_o;
        Iterations:   rdata_o <= iterations_i;
        Bias:         rdata_o <= 32'(bias_i);
        FormatWord:   rdata_o <= Format;
        BuildWord:    rdata_o <= Build;
        MaxRowsWord:  rdata_o <= MaxRows;
        MaxWordsWord: rdata_o <= MaxWords;
        default:      rdata_o <= '0;
      endcase
    end
  end
endmodule
